//! Listings and the hottest lines.

use serde_json::json;

use crate::layout::OVERFLOWS;
use crate::program::{SOURCE, trained};
use crate::{open, profile, report};

const WORDS: &str = "app.profraw --binary app";
const CHOSEN: &str = ".line[aria-current] .no";

/// Whether the chosen line is within the part of the listing that shows.
const IS_IN_SIGHT: &str = "(([line, pane]) => line.top > pane.top && line.bottom < pane.bottom)(
    ['.line[aria-current]', '#pane'].map(it => document.querySelector(it).getBoundingClientRect()))";

#[test]
#[ignore = "needs Chromium and clang 22"]
fn the_keyboard_leads_from_the_hottest_line_through_a_listing_to_a_callee_and_back() {
    let (_scratch, mut page) = report(trained(SOURCE), WORDS);
    page.press("l");
    page.shows("h1", &["Hottest lines"]);
    page.search("MEASURE 31");
    page.shows("#line-0", &["shapes.cpp:17 sink = sink * 31 + sink / 7 + sink % 5 + i;"]);
    page.press("Enter");
    page.shows(".line[aria-current] :is(.no, .count)", &["17", "20,000"]);
    page.shows(".line:has(> [data-at='0,31']) .arm", &["90% → 33", "10% → 32"]);
    page.shows(".panel h4", &["Call targets", "Receiver types"]);
    page.shows(".panel:last-child li", &["75% Square 750", "25% Circle 250"]);
    // Markup in the source is text, and a comment is one on each of its lines.
    page.shows(
        ".comment",
        &["/* </script><img src=x onerror=alert(1)>", "is still a comment here */"],
    );

    for (key, line) in [("n", "16"), ("p", "17")] {
        page.press(key);
        page.shows(CHOSEN, &[line]);
    }
    page.click(".no[data-at='0,31']");
    page.press("j");
    page.shows(CHOSEN, &["32"]);
    page.press("Tab");
    page.shows(":focus", &["rare"]);
    page.press("Enter");
    page.shows("h1", &["rare(long)"]);
    page.evaluate("history.back()");
    page.shows(CHOSEN, &["32"]);
    page.expect("document.activeElement.id", "pane");

    page.click("aside .card:nth-child(2) a");
    page.shows("h1", &["main"]);
    page.shows(CHOSEN, &["44"]);
    let main = page.evaluate("location.hash");
    page.load(&format!("{}0", main.as_str().unwrap()));
    page.shows("[role=alert]", &["This function has no line “440” in this report."]);

    page.resize(360);
    for scheme in ["dark", "light"] {
        let features = json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]});
        page.call("Emulation.setEmulatedMedia", features);
        for fragment in ["#overview", "#flame", "#lines"] {
            page.load(fragment);
            page.expect(OVERFLOWS, false);
        }
        page.click("#line-0");
        page.shows(".line[aria-current] .count", &["20K"]);
        page.expect(OVERFLOWS, false);
        page.expect("(it => it.scrollWidth - it.clientWidth)(document.getElementById('pane'))", 0);
    }
}

#[test]
#[ignore = "needs Chromium and clang 22"]
fn a_very_long_function_opens_on_its_hot_line_and_makes_only_the_rows_near_it() {
    let cold = format!("  sink = 1;\n{}", "  // cold\n".repeat(99)).repeat(125);
    let hot =
        "  for (int n = 0; n < 900 * argc; n++)\n    sink = sink * 3 + sink / 7 + sink % 5;\n";
    let source =
        format!("volatile int sink;\nint main(int argc, char **) {{\n{cold}{hot}{cold}}}\n");
    let (_scratch, mut page) = report(trained(&source), WORDS);
    page.load("#function?id=0");
    page.shows(CHOSEN, &["12504"]);
    page.expect(IS_IN_SIGHT, true);
    page.expect("document.querySelectorAll('.line').length < 500", true);
    page.evaluate("document.getElementById('pane').scrollTop = 0");
    page.shows(".block:first-of-type .line:first-child .no", &["2"]);
    page.click(".minimap [data-heat='6']");
    page.is_at("#function?id=0&line=12504");
    page.expect(IS_IN_SIGHT, true);
}

#[test]
#[ignore = "needs Chromium"]
fn a_function_without_lines_says_how_to_get_them() {
    let (_scratch, mut page) = open(&profile(), None);
    page.shows("header nav a:not([hidden])", &["Overview", "Functions"]);
    page.click("a.row");
    page.expect("document.querySelector('.advice').innerText.includes('pgokit cc')", true);
    for fragment in ["#lines", "#flame"] {
        page.load(fragment);
        page.expect("document.querySelectorAll('[role=alert], .advice').length", 2);
    }
}
