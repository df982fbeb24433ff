//! The heat map and the tables of a branch profile.

use crate::layout::OVERFLOWS;
use crate::{Scratch, report};

const DEMO: &str = "%../bolt/demo-pie.bf.fdata --binary %../bolt/demo-pie";

#[test]
#[ignore = "needs Chromium"]
fn the_heat_map_leads_to_a_function_with_its_blocks_and_edges() {
    let (_scratch, mut page) = report(Scratch::new(), DEMO);
    page.expect("document.querySelectorAll('.legend li').length", 7);
    page.click(".heat a.heat-6[title$='· fib']");
    page.shows("h1", &["fib"]);
    let first_row = |nth| format!(".stack .stack > :nth-child({nth}) tbody tr:first-child");
    page.shows(&first_row(1), &["0 0x1b00 3 334"]);
    page.shows(&first_row(2), &["0x1b05 (block 0) 0x1b2f (block 2) 197 65 32.99%"]);
    page.resize(360);
    assert_eq!(page.evaluate(OVERFLOWS), false);

    page.search("main");
    page.press("Enter");
    page.shows("h1", &["main"]);
    let callee = page.evaluate("document.querySelector('td a.row').textContent");
    page.click("td a.row");
    page.expect("document.querySelector('h1').textContent", callee);
}

#[test]
#[ignore = "needs Chromium"]
fn arrows_move_through_the_heat_map() {
    let (_scratch, mut page) = report(Scratch::new(), DEMO);
    page.resize(360);
    assert_eq!(page.evaluate(OVERFLOWS), false);
    page.evaluate(
        "var start = document.querySelector('.heat a[title^=\"0x1b00\"]'); start.focus()",
    );
    page.press("ArrowDown");
    page.expect("document.activeElement.offsetTop > start.offsetTop", true);
    page.evaluate("start.focus()");
    // No branch lands in the cell at 0x1b10, so it is passed over.
    page.press("ArrowRight");
    page.expect(
        "document.querySelector('.heat:focus-within + .readout').textContent.slice(0, 6)",
        "0x1b20",
    );
    page.press("Enter");
    page.shows("h1", &["fib"]);
}
