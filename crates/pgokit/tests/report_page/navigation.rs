//! Links, the history and the keyboard.

use crate::{NAMES, open, profile};

#[test]
#[ignore = "needs Chromium"]
fn a_link_brings_back_its_view_and_so_does_the_history() {
    let (_scratch, mut page) = open(&profile(), None);
    page.search("net");
    page.click("#sort-name");
    page.lists(&["net::idle()", "net::send()"]);
    page.click("a.row");
    page.shows("h1", &["net::idle()"]);
    let function = page.evaluate("location.hash");

    for (fragment, names) in [
        ("#functions?q=net&sort=name", &["net::idle()", "net::send()"][..]),
        ("#functions?q=net", &["net::send()", "net::idle()"]),
        ("#functions", &NAMES),
    ] {
        page.evaluate("history.back()");
        page.is_at(fragment);
        page.lists(names);
    }
    page.evaluate("history.forward()");
    page.expect("document.getElementById('search').value", "net");

    page.load(function.as_str().unwrap());
    page.shows("h1", &["net::idle()"]);
    page.load("#functions?group=geo&q=::&sort=-name");
    page.lists(&["geo::hull()", "geo::Area(int)"]);
}

#[test]
#[ignore = "needs Chromium"]
fn a_bad_fragment_gives_the_nearest_view_and_says_so() {
    let (_scratch, mut page) = open(&profile(), None);
    for fragment in ["#nonsense", "#%", "#__proto__", "#compare"] {
        page.load(fragment);
        page.shows("h1", &["Instrumentation profile"]);
        page.expect("document.querySelectorAll('[role=alert]').length", 1);
    }
    for fragment in [
        "#function",
        "#function?id=5",
        "#function?id=-1",
        "#functions?page=99&sort=constructor&group=__proto__&flag=%ff",
        "#functions?page=0",
    ] {
        page.load(fragment);
        page.lists(&NAMES);
    }
    page.shows("[role=alert]", &[]);
    page.load("#function?id=5");
    let lack = "This report has no function with the id “5”. The link may be to another report.";
    page.shows("[role=alert]", &[lack]);
    page.load("#functions?group=nett");
    page.shows("[role=alert]", &["This report has no group “nett”, so it is ignored."]);
}

#[test]
#[ignore = "needs Chromium"]
fn the_keyboard_reaches_a_function_and_the_focus_shows() {
    let (_scratch, mut page) = open(&profile(), None);
    page.press("Tab");
    page.expect("document.activeElement.id", "tile-0");
    page.press("Enter");
    page.lists(&["geo::Area(int)", "geo::hull()"]);
    for id in ["search", "group", "sort-name"] {
        page.press("Tab");
        page.expect("document.activeElement.id", id);
        page.expect("getComputedStyle(document.activeElement).outlineStyle", "solid");
    }
    page.press("Enter");
    page.shows("[aria-sort=ascending] a:focus", &["Function"]);
    for (key, nth) in [("j", 0), ("ArrowDown", 2), ("k", 0), ("j", 2)] {
        page.press(key);
        page.shows(":focus", &[NAMES[nth]]);
    }
    page.press("Enter");
    page.shows("h1", &["geo::hull()"]);
    page.press("o");
    page.shows("h1", &["Instrumentation profile"]);
}

#[test]
#[ignore = "needs Chromium"]
fn k_stops_at_the_first_row_and_the_arrow_goes_on_to_the_search_box() {
    let (_scratch, mut page) = open(&profile(), None);
    page.load("#functions");
    for key in ["k", "k", "k"] {
        page.press(key);
        page.shows(":focus", &[NAMES[0]]);
    }
    page.press("ArrowUp");
    page.expect("document.querySelector('#search:focus').value", "");
}
