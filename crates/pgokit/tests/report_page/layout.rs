//! Narrow windows and colour schemes.

use serde_json::json;

use crate::{open, profile, record, text_profile};

pub(crate) const OVERFLOWS: &str =
    "document.documentElement.scrollWidth > document.documentElement.clientWidth";

#[test]
#[ignore = "needs Chromium"]
fn no_view_is_wider_than_a_narrow_window() {
    let long = "w".repeat(3000);
    let symbol = format!("_ZN3000{long}3000{long}Ev");
    let site = format!("1\n0\n1\n1\n{symbol}:{}\n", 1u64 << 62).into_bytes();
    let wide = text_profile([[record(&symbol, &[1 << 62, 1]), site].concat()]);
    let (_scratch, mut page) = open(&wide, Some(&profile()));
    for width in [360, 800] {
        page.resize(width);
        for (fragment, part) in [
            ("#overview", ".treemap"),
            ("#functions", "a.row"),
            ("#function?id=0", ".bars"),
            ("#compare", "a.row"),
        ] {
            page.load(fragment);
            page.expect(&format!("!!document.querySelector('{part}')"), true);
            assert_eq!(page.evaluate(OVERFLOWS), false, "{fragment} at {width}");
        }
    }
}

#[test]
#[ignore = "needs Chromium"]
fn the_colours_follow_the_system() {
    let (_scratch, mut page) = open(&profile(), None);
    let is_light = r"['backgroundColor', 'color']
        .map(it => getComputedStyle(document.documentElement)[it].match(/\d+/)[0] > 128)";
    for (scheme, expected) in [("dark", [false, true]), ("light", [true, false])] {
        let features = json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]});
        page.call("Emulation.setEmulatedMedia", features);
        page.expect(is_light, expected);
    }
}

#[test]
#[ignore = "needs Chromium"]
fn on_a_phone_counts_are_whole_and_a_wider_table_says_that_it_scrolls() {
    const FRAME: &str = "document.querySelector('.scroll')";
    let large = text_profile([record("_ZN3geo4AreaEi", &[1_234_567_890, 7]), record("f", &[1])]);
    let (_scratch, mut page) = open(&large, Some(&profile()));
    page.resize(390);
    page.load("#overview");
    page.expect(&format!("{FRAME}.scrollWidth - {FRAME}.clientWidth"), 0);
    page.shows(".scroll-hint:not([hidden])", &[]);

    page.load("#functions");
    page.shows(".scroll-hint:not([hidden])", &["Scroll sideways for more ↔"]);
    page.expect(&format!("getComputedStyle({FRAME}).maskImage !== 'none'"), true);
    page.evaluate(&format!("{FRAME}.scrollLeft = 1000"));
    page.click("#sort-counters");
    page.shows("[aria-sort=descending]", &["Counters"]);
    page.expect(&format!("{FRAME}.className"), "scroll more-left");
}
