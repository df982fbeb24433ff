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
