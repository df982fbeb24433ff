//! The comparison with a baseline.

use crate::{NAMES, open, profile, record, text_profile};

#[test]
#[ignore = "needs Chromium"]
fn functions_gain_lose_appear_and_vanish_by_share() {
    // `net::send` has fewer counts here, and a larger share.
    let baseline = text_profile([
        record("_ZN3geo4AreaEi", &[10, 0, 10]),
        record("_ZN3net4sendEv", &[50]),
        [record("main", &[4]), b"1\n0\n1\n0\n".to_vec()].concat(),
        record("_ZN3net4idleEv", &[0, 0, 0, 0]),
        record("retired", &[26]),
    ]);
    let (_scratch, mut page) = open(&profile(), Some(&baseline));
    page.press("c");
    page.shows(
        ".figures div",
        &["Overlap 54.00%", "Total counts before 100", "Total counts 1,000"],
    );
    for (list, row) in [
        ("gained", "geo::Area(int) geo +40.00 pp 20.00% 60.00% 20 600"),
        ("lost", "net::send() net −20.00 pp 50.00% 30.00% 50 300"),
        ("appeared", "geo::hull() geo +6.00 pp – 6.00% – 60"),
        ("vanished", "retired (global) −26.00 pp 26.00% – 26 –"),
    ] {
        page.click(&format!("#show-{list}"));
        page.is_at(&format!("#compare?show={list}"));
        page.expect("document.querySelector('main [aria-current]').id", format!("show-{list}"));
        page.shows("tbody tr", &[row]);
    }
    page.click("a.row");
    page.shows(".figures dt", &["Vanished"]);
    page.shows(".facts:nth-of-type(3) dd", &["26", "26.00%", "−26.00 pp"]);
    page.press("f");
    page.lists(&NAMES);

    page.load("#compare");
    page.search("send");
    page.lists(&[]);
    page.click("#show-lost");
    page.lists(&["net::send()"]);
    page.is_at("#compare?q=send&show=lost");
}

#[test]
#[ignore = "needs Chromium"]
fn each_list_states_the_shares_that_it_has_and_keeps_a_search_by_symbol() {
    let baseline = text_profile([record("_ZN3net4sendEv", &[10]), record("_ZN3net3oldEv", &[90])]);
    let (_scratch, mut page) = open(&profile(), Some(&baseline));
    page.load("#compare");
    page.search("_ZN3net");
    for (list, held) in [
        ("vanished", "90.00% of the baseline's counts"),
        ("gained", "30.00% of the counts and 10.00% of the baseline's"),
        ("appeared", "0% of the counts"),
    ] {
        page.click(&format!("#show-{list}"));
        page.shows(".status", &[&format!("1 function by symbol, with {held}")]);
    }
}
