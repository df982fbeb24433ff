//! The flame graph.

use crate::open;

const CONTEXTS: &[u8] = b"[main]:1:1\n 1: 100\n[main:1 @ parse]:1:1\n 1: 200\n\
    [main:1 @ parse:1 @ <b>lex]:1:1\n 1: 400\n[main:2 @ print]:1:1\n 1: 200\n\
    [main:2 @ print:1 @ <b>lex]:1:1\n 1: 100\n";

const WIDTHS: &str = "[...document.querySelectorAll('.flame a')]
    .map(it => Math.round(100 * it.offsetWidth / it.parentElement.offsetWidth))";

#[test]
#[ignore = "needs Chromium"]
fn it_zooms_and_searches_by_keyboard_and_by_mouse() {
    let (_scratch, mut page) = open(CONTEXTS, None);
    page.press("g");
    page.shows("h1", &["Flame graph"]);
    page.shows(".flame a", &["all", "main", "parse", "print", "<b>lex", "<b>lex"]);
    page.expect(WIDTHS, [100, 100, 60, 30, 40, 10]);
    for key in ["Tab", "Tab", "ArrowDown", "ArrowDown", "ArrowRight"] {
        page.press(key);
    }
    page.shows(".flame-readout > *", &["30.00%", "print", "300 samples, 20.00% in itself"]);
    page.press("Enter");
    page.expect(WIDTHS, [100, 100, 100, 33]);
    let zoomed = page.evaluate("location.hash");
    page.press("Escape");
    page.is_at("#flame");

    page.search("lex");
    page.shows(
        ".status",
        &["1 function, with 50.00% of the samples in or below. Zoom to the largest"],
    );
    page.shows(".flame .match", &["<b>lex", "<b>lex"]);
    page.press("Enter");
    page.shows(".flame a", &["all", "main", "parse", "<b>lex"]);

    page.load(zoomed.as_str().unwrap());
    page.click(".flame a:last-child");
    page.expect(WIDTHS, [100, 100, 100, 100]);
    page.press("s");
    page.shows("h1", &["<b>lex"]);
}

#[test]
#[ignore = "needs Chromium"]
fn one_without_real_stacks_is_marked_as_an_estimate() {
    let (_scratch, mut page) = open(b"main:1:1\n 1: 100 f:1\nf:1:1\n 1: 400\n", None);
    page.load("#flame?zoom=9");
    page.shows("h1 .flag", &["estimate"]);
    page.shows("[role=alert]", &["This report has no frame “9”."]);
    page.expect(WIDTHS, [100, 100, 80]);
}
