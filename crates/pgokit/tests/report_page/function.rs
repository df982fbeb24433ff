//! The view of one function.

use crate::{Scratch, open, profile, record, report, text_profile};

#[test]
#[ignore = "needs Chromium"]
fn a_function_shows_its_counters_and_leads_to_its_call_targets() {
    let (_scratch, mut page) = open(&profile(), None);
    page.click("a.row[title='geo::Area(int)']");
    page.shows(".symbol", &["_ZN3geo4AreaEi"]);
    page.shows(".figures div", &["Counts 600", "Share 60.00%", "Rank 1 of 5"]);
    page.shows(".counters li", &["0 100", "1 0", "2 500"]);
    page.click("#counter-order");
    page.shows(".counters li", &["2 500", "0 100", "1 0"]);

    page.search("main");
    page.press("Enter");
    page.shows(".bars li:not(.missing)", &["75.00% 30 net::send()", "25.00% 10 geo::hull()"]);
    page.click(".bars a");
    page.shows("h1", &["net::send()"]);
}

#[test]
#[ignore = "needs Chromium"]
fn what_was_not_recorded_has_a_bar_of_its_own() {
    let (_scratch, mut page) =
        report(Scratch::new(), "%../types/java/out/sites-jdk25-w2.methoddata.txt");
    page.search("Sites::cast(");
    page.press("Enter");
    page.shows(
        ".bars li",
        &["30.00% 13,411 Sites$B", "10.00% 4,471 Sites$D", "60.00% 26,822 not recorded"],
    );
    let is_hatched = "[...document.querySelectorAll('.track')]
        .map(it => getComputedStyle(it).backgroundImage.includes('repeating'))";
    page.expect(is_hatched, [false, false, true]);
}

#[test]
#[ignore = "needs Chromium"]
fn counts_that_a_double_would_round_are_shown_and_sorted_exactly() {
    let records = [record("a", &[1 << 60]), record("b", &[(1 << 60) + 1])];
    let (_scratch, mut page) = open(&text_profile(records), None);
    page.shows(".figures div:last-child dd", &["2,305,843,009,213,693,953"]);
    page.lists(&["b", "a"]);
    page.click("a.row");
    page.shows(".counters span", &["1,152,921,504,606,846,977"]);
}

#[test]
#[ignore = "needs Chromium"]
fn a_long_section_comes_in_parts() {
    let (_scratch, mut page) = open(&text_profile([record("f", &Vec::from_iter(0..1500))]), None);
    page.load("#function?id=0");
    for (last, button) in [("239", "Show 1,200 more of 1,260"), ("1,439", "Show 60 more")] {
        page.shows(".counters li:last-child span", &[last]);
        page.shows(".more", &[button]);
        page.click(".more");
    }
    page.shows(".counters li:last-child span", &["1,499"]);
    page.shows(".more:not([hidden])", &[]);
}

#[test]
#[ignore = "needs Chromium"]
fn contexts_that_were_inlined_show_in_the_callee_and_in_its_caller() {
    let (_scratch, mut page) = report(Scratch::new(), "%../sample/contexts-1.prof");
    page.search("calc::mix");
    page.shows("td.name .flag", &["always inlined"]);
    page.press("Enter");
    page.shows("h2", &["Probes", "Inlined calls", "Call targets", "Contexts", "Inlined into"]);
    page.shows("table:has(#inlined-calls-callee) a.row", &["calc::clamp(long)"]);
    page.shows("table:has(#contexts-inlined) tr:first-child td:nth-child(4)", &["yes"]);
}

#[test]
#[ignore = "needs Chromium"]
fn a_function_that_was_always_inlined_is_found_and_lines_above_the_first_are_negative() {
    let (_scratch, mut page) =
        open(b"main:700:1\n 1: 100\n 2: leaf:600\n  1: 200\n  65512: 400\n", None);
    page.search("leaf");
    page.press("Enter");
    page.shows("tbody tr", &["600 100% 1 main"]);
    page.click("td a.row");
    page.shows("table:has(#lines-line) td:first-child", &["1", "2 › -24", "2 › 1"]);
}

#[test]
#[ignore = "needs Chromium"]
fn a_long_table_starts_with_its_hottest_row_and_sorts() {
    let lines: String = (1..=99).map(|line| format!(" {line}: {}\n", line % 91)).collect();
    let (_scratch, mut page) = open(format!("f:1:1\n{lines}").as_bytes(), None);
    page.load("#function?id=0");
    page.shows("tr:nth-child(-n+2) td:first-child", &["90", "89"]);
    page.click("#lines-line");
    page.is_at("#function?id=0&lines=line");
    page.shows("tr:nth-child(-n+2) td:first-child", &["1", "2"]);
}

#[test]
#[ignore = "needs Chromium"]
fn the_two_sites_of_a_virtual_call_share_a_card() {
    let (_scratch, mut page) = report(Scratch::new(), "%../types/cpp/default.profraw");
    page.search("two(Shape");
    page.press("Enter");
    page.shows("h2", &["Counters", "Virtual call at site 0", "Virtual call at site 1"]);
    page.shows(".card:last-child h3 b", &["Call targets at site 1", "Receiver types at site 3"]);
}
