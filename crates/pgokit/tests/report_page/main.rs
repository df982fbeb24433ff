//! The page that `pgokit report` writes, in headless Chromium.
#![allow(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

mod bolt;
mod browser;
mod compare;
mod flame;
mod function;
mod layout;
mod list;
mod names;
mod navigation;
mod overview;
#[path = "../report/program.rs"]
mod program;
mod source;

use browser::Browser;
use testkit::harness::Scratch;

/// The names in [`profile`], the hottest first.
const NAMES: [&str; 5] = ["geo::Area(int)", "net::send()", "geo::hull()", "main", "net::idle()"];

/// One function of a text profile, without value sites.
fn record(symbol: impl AsRef<[u8]>, counters: &[u64]) -> Vec<u8> {
    let values: String = counters.iter().map(|count| format!("{count}\n")).collect();
    [symbol.as_ref(), format!("\n7\n{}\n{values}", counters.len()).as_bytes()].concat()
}

fn text_profile(records: impl IntoIterator<Item = Vec<u8>>) -> Vec<u8> {
    [b":ir".to_vec()].into_iter().chain(records).collect::<Vec<_>>().join(&b'\n')
}

/// It has 1,000 counts, and `main` has an indirect call.
fn profile() -> Vec<u8> {
    let site = b"1\n0\n1\n2\n_ZN3net4sendEv:30\n_ZN3geo4hullEv:10\n";
    text_profile([
        record("_ZN3geo4AreaEi", &[100, 0, 500]),
        record("_ZN3net4sendEv", &[300]),
        record("_ZN3geo4hullEv", &[30, 30]),
        [record("main", &[40]), site.to_vec()].concat(),
        record("_ZN3net4idleEv", &[0, 0, 0, 0]),
    ])
}

/// Opens the report of `profile`. The folder has to outlive the browser.
fn open(profile: &[u8], baseline: Option<&[u8]>) -> (Scratch, Browser) {
    let scratch = Scratch::new();
    scratch.write("new", profile).write("old", baseline.unwrap_or_default());
    report(scratch, if baseline.is_some() { "new --baseline old" } else { "new" })
}

/// In `words`, `%../` is the folder of the stored profiles.
fn report(scratch: Scratch, words: &str) -> (Scratch, Browser) {
    scratch.run(&format!("report {words} -o report.html")).ok();
    let browser = Browser::open(&scratch.path("report.html"));
    (scratch, browser)
}
