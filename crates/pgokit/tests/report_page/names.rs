//! Names stay text, whatever they hold.

use crate::{Scratch, record, report, text_profile};

/// Each symbol, and how the page shows it.
const HOSTILE: &[(&[u8], &str)] = &[
    (b"</script><script>alert(1)</script>", "</script><script>alert(1)</script>"),
    (b"<img src=x onerror=alert(1)>", "<img src=x onerror=alert(1)>"),
    (b"\" onfocus='alert(1)' `", "\" onfocus='alert(1)' `"),
    (b"${alert(1)}{{x}}", "${alert(1)}{{x}}"),
    (b"<!-- scripts -->", "<!-- scripts -->"),
    (b"a&q=b#c?d%+", "a&q=b#c?d%+"),
    (b"__proto__", "__proto__"),
    (b"_ZN9__proto__11constructorEv", "__proto__::constructor()"),
    (b"bad\xff\xfe", r"bad\xff\xfe"),
    ("left\u{202e}right".as_bytes(), r"left\u{202e}right"),
    (b"<b>&x=.c;local", "local"),
];

#[test]
#[ignore = "needs Chromium"]
fn hostile_names_are_text_in_every_view() {
    const FOREIGN: &str = "document.querySelectorAll('img, main script, [onfocus]').length";
    let records = (0..).zip(HOSTILE).map(|(nth, (symbol, _))| record(symbol, &[100 - nth]));
    let scratch = Scratch::new();
    scratch.write("<img>", text_profile(records)).write("<b>", text_profile([record("f", &[1])]));
    let (_scratch, mut page) = report(scratch, "<img> --baseline <b>");
    let names = Vec::from_iter(HOSTILE.iter().map(|&(_, name)| name));

    page.shows(".title", &["<img>"]);
    page.lists(&names[..10]);
    page.expect(FOREIGN, 0);
    for (group, name) in [("__proto__", "__proto__::constructor()"), ("<b>&x=.c", "local")] {
        page.load("");
        page.click(&format!(".treemap a[title^='{group}']"));
        page.lists(&[name]);
    }
    for fragment in ["#compare?show=appeared", "#functions"] {
        page.load(fragment);
        page.lists(&names);
        page.expect(FOREIGN, 0);
    }
    for (nth, name) in names.iter().enumerate() {
        page.click(&format!(".results tr:nth-child({}) a.row", nth + 1));
        page.shows("h1", &[name]);
        page.expect("document.title", format!("{name} · <img>"));
        page.expect(FOREIGN, 0);
        page.press("f");
    }
    for name in &names[..6] {
        page.search(name);
        let fragment = page.evaluate("location.hash");
        page.load(fragment.as_str().unwrap());
        page.lists(&[name]);
    }
}

/// This also shows that the other tests would notice a complaint.
#[test]
#[ignore = "needs Chromium"]
#[should_panic = "TrustedHTML"]
fn the_policy_forbids_making_markup_of_a_string() {
    let (_scratch, mut page) = crate::open(&crate::profile(), None);
    page.evaluate("setTimeout(() => { document.body.innerHTML = '<p id=made>'; })");
    page.expect("!!document.getElementById('made')", true);
}

#[test]
#[ignore = "needs Chromium"]
fn a_long_name_keeps_the_function_and_a_long_path_its_end() {
    let long = "w".repeat(150);
    let (_scratch, mut page) = crate::open(
        &text_profile([
            record(format!("_ZN3lib3MapI150{long}E6insertEi"), &[6]),
            record(format!("_ZN3lib3MapIN150{long}3KeyEE4findEi"), &[5]),
            record(format!("_ZN3lib3MapI3BoxI150{long}EEltEi"), &[4]),
            record(format!("_RNvXC3appINtC3app3MapNtC3app150{long}ENtC3app4Draw4draw"), &[3]),
            record(format!("{long}/a.c;_ZN12_GLOBAL__N_11fE150{long}"), &[2]),
        ]),
        None,
    );
    page.lists(&[
        "lib::Map<…>::insert(int)",
        "lib::Map<Key>::find(int)",
        "lib::Map<Box<…>>::operator<(int)",
        "<Map<…> as Draw>::draw",
        "(anonymous namespace)::f(…)",
    ]);
    let overhang = "(it => ['left', 'right'].map(side => Math.sign(Math.round(
        it.getBoundingClientRect()[side] - it.parentNode.getBoundingClientRect()[side]
    ))))(document.querySelector('tr:last-child .group bdi'))";
    page.expect(overhang, [-1, 0]);
    page.click("a.row");
    page.shows(".full-name", &[&format!("lib::Map<{long}>::insert(int)")]);
}
