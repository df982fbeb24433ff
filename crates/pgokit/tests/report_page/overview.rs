//! The first view.

use crate::{open, profile, record, text_profile};

#[test]
#[ignore = "needs Chromium"]
fn the_overview_has_totals_the_curve_and_tiles_that_lead_to_groups() {
    let (_scratch, mut page) = open(&profile(), None);
    page.shows("h1", &["Instrumentation profile"]);
    page.shows(".figures div", &["Functions 5", "With counts 4", "Total counts 1,000"]);
    page.shows(
        ".callouts li",
        &["1 function holds 50%", "2 functions hold 90%", "4 functions hold 99%"],
    );
    let area = "(it => it.offsetWidth * it.offsetHeight)";
    let tiles = format!(
        "[...document.querySelectorAll('.treemap a')]
            .map(it => `${{it.title}} ${{Math.round(100 * {area}(it) / {area}(it.parentNode))}}`)"
    );
    page.expect(&tiles, ["geo: 66.00% 66", "net: 30.00% 30", "(global): 4.00% 4"]);
    page.click("#tile-1");
    page.lists(&["net::send()", "net::idle()"]);
    page.is_at("#functions?group=net");
}

#[test]
#[ignore = "needs Chromium"]
fn a_profile_in_which_nothing_ran_says_so() {
    let (_scratch, mut page) = open(&text_profile([record("main", &[0])]), None);
    page.expect("document.querySelector('main .stack > *').className", "warning");
    page.shows("h2", &["Nothing was counted"]);
    page.load("#function?id=0");
    page.shows(".figures div", &["Counts 0", "Share 0%", "Rank none"]);
}

#[test]
#[ignore = "needs Chromium"]
fn a_damaged_page_says_so() {
    let (scratch, mut page) = open(&profile(), None);
    let html = String::from_utf8(scratch.read("report.html")).unwrap();
    scratch.write("report.html", html.replace(r#"class="index">"#, r#"class="index">AAAA"#));
    page.load("");
    page.shows("h2", &["This report cannot be shown"]);
}

#[test]
#[ignore = "needs Chromium"]
fn a_page_that_was_cut_short_anywhere_says_so() {
    let (scratch, mut page) = open(&profile(), None);
    let html = String::from_utf8(scratch.read("report.html")).unwrap();
    for mark in ["<style>", r#"type="module">"#, r#"class="index">"#, r#"class="details">"#] {
        scratch.write("report.html", &html[..html.find(mark).unwrap() + 40]);
        page.visit("");
        let text = "document.readyState === 'complete' && document.querySelector('main').innerText";
        page.wait_for(&format!("{text}.includes('was cut short')"), true);
    }
}

#[test]
#[ignore = "needs Chromium"]
fn the_tile_of_small_groups_leads_to_their_functions() {
    let records = [record("a.c;f", &[9000]), record("b.c;g", &[2]), record("c.c;h", &[1])];
    let (_scratch, mut page) = open(&text_profile(records), None);
    page.click(".treemap a[title^='2 small groups']");
    page.lists(&["g", "h"]);
    page.expect("document.getElementById('group').value", "(small groups)");
}
