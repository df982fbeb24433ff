//! Searching, sorting and paging.

use crate::{NAMES, open, profile, record, text_profile};

#[test]
#[ignore = "needs Chromium"]
fn a_search_takes_words_in_any_case_and_order_or_a_symbol() {
    let (_scratch, mut page) = open(&profile(), None);
    page.search("GEO");
    page.lists(&["geo::Area(int)", "geo::hull()"]);
    page.shows(".status", &["2 functions, with 66.00% of the counts"]);
    page.search("area( geo");
    page.lists(&["geo::Area(int)"]);
    page.search("_ZN3net4idleEv");
    page.shows(".status", &["1 function by symbol, with 0% of the counts"]);
    page.lists(&["net::idle()"]);
    page.search(".*");
    page.shows(".status", &["No function matches."]);
    page.lists(&[]);
}

#[test]
#[ignore = "needs Chromium"]
fn each_column_sorts() {
    let (_scratch, mut page) = open(&profile(), None);
    page.click("#tab-functions");
    page.lists(&NAMES);
    for (column, sort, order) in [
        ("share", "share", [4, 3, 2, 1, 0]),
        ("name", "name", [0, 2, 3, 4, 1]),
        ("name", "-name", [1, 4, 3, 2, 0]),
        ("group", "group", [3, 0, 2, 1, 4]),
        ("count", "-count", [0, 1, 2, 3, 4]),
        ("largest-counter", "-largest-counter", [0, 1, 3, 2, 4]),
        ("counters", "-counters", [4, 0, 2, 1, 3]),
    ] {
        page.click(&format!("#sort-{column}"));
        page.is_at(&format!("#functions?sort={sort}"));
        page.lists(&order.map(|nth| NAMES[nth]));
    }
    page.expect("document.querySelector('[aria-sort=descending]').textContent", "Counters");
}

#[test]
#[ignore = "needs Chromium"]
fn a_long_list_has_pages_and_every_block_of_details_is_reached() {
    let records = (1..=1250).map(|nth| record(format!("_ZN1a5f{nth:04}Ev"), &[nth]));
    let (_scratch, mut page) = open(&text_profile(records), None);
    page.load("#functions");
    page.expect("document.querySelectorAll('a.row').length", 100);
    page.press("n");
    page.shows("tr:first-child a.row", &["a::f1150()"]);
    page.is_at("#functions?page=2");
    page.click(".pager .last");
    page.shows("tr:first-child a.row", &["a::f0050()"]);

    page.click("tr:last-child a.row");
    page.shows(".symbol", &["_ZN1a5f0001Ev"]);
    page.evaluate("history.back()");
    page.expect("scrollY > 0 && document.activeElement.textContent", "a::f0001()");

    page.search("_ZN1a5f1100Ev");
    page.lists(&["a::f1100()"]);
    page.press("Enter");
    page.shows(".symbol", &["_ZN1a5f1100Ev"]);
    page.shows(".figures div:last-child", &["Rank 151 of 1,250"]);
}

#[test]
#[ignore = "needs Chromium"]
fn the_menus_filter_by_group_and_flag() {
    let (_scratch, mut page) = open(&profile(), None);
    page.load("#functions");
    page.evaluate("document.getElementById('group').focus()");
    page.press("ArrowDown");
    page.lists(&["geo::Area(int)", "geo::hull()"]);
    page.press("ArrowDown");
    page.lists(&["net::send()", "net::idle()"]);

    let dump = "%../types/java/out/sites-jdk25-w2.methoddata.txt";
    let (_scratch, mut page) = crate::report(crate::Scratch::new(), dump);
    page.load("#functions");
    page.evaluate("document.getElementById('flag').focus()");
    page.press("ArrowDown");
    page.is_at("#functions?flag=crowded+out");
    page.shows("td.name :last-child:not(div)", &["crowded out"; 3]);
}

#[test]
#[ignore = "needs Chromium"]
fn a_search_by_symbol_survives_going_back_a_sort_a_filter_and_a_link() {
    let (_scratch, mut page) = open(&profile(), None);
    page.search("_ZN3net");
    page.lists(&["net::send()", "net::idle()"]);
    page.click("a.row");
    page.shows("h1", &["net::send()"]);
    page.evaluate("history.back()");
    page.shows("a.row:focus", &["net::send()"]);
    page.click("#sort-name");
    page.lists(&["net::idle()", "net::send()"]);
    page.click("td.group a");
    page.is_at("#functions?q=_ZN3net&sort=name&group=net");
    page.lists(&["net::idle()", "net::send()"]);
    page.load("#functions?q=_ZN3net4idleEv");
    page.lists(&["net::idle()"]);
}

#[test]
#[ignore = "needs Chromium"]
fn typing_in_a_menu_finds_the_group_and_is_one_step_in_the_history() {
    let symbols = ["src/b.c;f", "src/a.c;g", "_ZN8geometry1hEv", "_ZN3geo1iEv", "_ZN2gl1jEv"];
    let records = (0..).zip(symbols).map(|(nth, symbol)| record(symbol, &[100 - nth]));
    let (_scratch, mut page) = open(&text_profile(records), None);
    for (group, name) in [("src/b.c", "f"), ("geo", "geo::i()"), ("gl", "gl::j()")] {
        page.load("#functions");
        page.evaluate("document.getElementById('group').focus()");
        page.type_steadily(group);
        page.lists(&[name]);
        page.evaluate("history.back()");
        page.is_at("#functions");
        page.expect("document.getElementById('group').selectedIndex", 0);
    }
}
