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
