//! `types show`.

use serde_json::json;

use crate::{edit, scratch, sites};

#[test]
fn the_report_has_locations_shares_verdicts_and_remedies() {
    assert_eq!(
        scratch().run("types show saved --topn 5").quiet().text(),
        "draw(Shape*) @1 (vtable) at draw.cpp:3
  count 18446744073709551615: values evicted; try LLVM_VP_MAX_NUM_VALS_PER_SITE=255
    100.0%  Circle
         ?  (not recorded; the shares above leave it out)

shop.Cart::total(Ljava/util/List;)J @7 (call) at shop/Cart.java:12
  count 1000: dominant type possibly crowded out; try -XX:TypeProfileWidth=8
      6.0%  shop.Gift
      4.0%  shop.Book
     90.0%  (not recorded)

shop.Cart::total(Ljava/util/List;)J @20 (cast)
  count 400, null seen: bimorphic
     75.0%  shop.Book
     25.0%  shop.Gift
      0.0%  (not recorded; inexact, and may be far more)

shop.Cart::total(Ljava/util/List;)J @31 (array-store)
  count 200: monomorphic
     75.0%  byte[]
     25.0%  (counted without a type)

shop.Till::accepts(Ljava/lang/Object;)Z @1 (instanceof)
  count 11: megamorphic
     45.5%  shop.Card
     45.5%  shop.Cash
      9.1%  shop.Cheque
         ?  (not recorded; the shares above leave it out)

Sites: the hottest 5 of 6; --topn 0 shows all.
"
    );
}

#[test]
fn json_has_every_field_and_null_for_what_is_unknown() {
    let scratch = scratch();
    let all = sites(&scratch, "saved");
    assert_eq!(all.len(), 6);
    assert_eq!(
        all[1],
        json!({
            "function": "shop.Cart::total(Ljava/util/List;)J", "index": 7,
            "types": [
                {"name": "shop.Gift", "count": 60, "probability": 0.06},
                {"name": "shop.Book", "count": 40, "probability": 0.04},
            ],
            "not_recorded": 0.9, "not_recorded_exact": true, "null_seen": false, "count": 1000,
            "unattributed": 0.0, "target": "shop.Item::price()J", "fingerprint": "0xfedcba9876543210",
            "kind": "call", "source": "hotspot", "symbol": null, "file": "shop/Cart.java",
            "line": 12, "width": 2, "full": true,
            "verdict": "dominant type possibly crowded out", "remedy": "-XX:TypeProfileWidth=8",
        })
    );
    assert_eq!(all[2]["not_recorded_exact"], false);
    assert!(
        ["not_recorded", "not_recorded_exact", "null_seen"].iter().all(|f| all[4][f].is_null())
    );

    let cut = &sites(&scratch, "saved --max-types 1")[2];
    assert_eq!((&cut["not_recorded"], &cut["verdict"]), (&json!(0.25), &json!("bimorphic")));
}

#[test]
fn a_remedy_that_is_in_use_is_not_offered() {
    let scratch = scratch();
    edit(
        &scratch,
        "widest",
        &[(r#""width":24"#, r#""width":255"#), (r#":2,"full"#, r#":8,"full"#)],
    );
    assert!(sites(&scratch, "widest").iter().all(|site| site["remedy"].is_null()));
}

#[test]
fn a_filter_selects_from_every_kind_of_input() {
    let scratch = scratch();
    let found = sites(&scratch, "saved dump cpp --filter Sites.mega,*.accepts(Object),draw");
    let mut names: Vec<_> = found.iter().map(|site| site["function"].as_str().unwrap()).collect();
    names.iter_mut().for_each(|name| *name = name.split('(').next().unwrap());
    names.sort_unstable();
    names.dedup();
    assert_eq!(names, ["Sites::mega", "draw", "shop.Till::accepts"]);

    edit(&scratch, "template", &[("draw(Shape*)", "unsigned int ui::draw<int>(Shape*) const")]);
    for (filter, count) in
        [("ui::draw*", 2), ("int", 0), ("shop.Cart::total(Ljava/util/List;)J", 3)]
    {
        assert_eq!(
            sites(&scratch, &format!("template --filter {filter},accepts")).len(),
            count + 1
        );
    }
}

#[test]
fn the_width_does_not_affect_other_inputs() {
    let scratch = scratch();
    assert_eq!(sites(&scratch, "saved cpp rust --width 3"), sites(&scratch, "saved cpp rust"));
}

#[test]
fn text_inputs_read_the_same_however_they_were_saved() {
    let scratch = scratch();
    for name in ["saved", "dump"] {
        let text = String::from_utf8(scratch.read(name)).unwrap();
        let marked = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        let utf16 = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for variant in [marked.clone().into_bytes(), utf16, text.replace('\n', " \n").into()] {
            assert_eq!(sites(scratch.write("variant", variant), "variant"), sites(&scratch, name));
        }
    }
}

#[test]
fn a_cut_off_dump_gives_what_it_holds() {
    let scratch = scratch();
    let whole = scratch.read("dump");
    scratch.write("cut", &whole[..whole.len() / 6]);
    scratch.run("types show cut").warns(&["warning: cut: "]);
    let (part, all) = (sites(&scratch, "cut"), sites(&scratch, "dump"));
    assert!(!part.is_empty() && part.len() < all.len());
    assert!(part.iter().all(|site| all.contains(site)));
}

#[test]
fn a_vtable_that_one_input_names_is_named_in_all() {
    let scratch = scratch();
    scratch.run("merge cpp -o nameless").ok();
    scratch.run("types save cpp -o named").ok();
    let classes = |inputs: &str| {
        let all = sites(&scratch, &format!("{inputs} --filter mono"));
        all.into_iter().find(|site| site["kind"] == "vtable").unwrap()["types"].clone()
    };
    assert!(classes("nameless")[0]["name"].as_str().unwrap().starts_with("<vtable 0x"));
    assert_eq!(classes("nameless named"), classes("cpp cpp"));
    assert_eq!(
        scratch.run("types diff named nameless").ok().text(),
        "Sites that changed shape: 0.\n"
    );
}

#[test]
fn names_cannot_drive_the_terminal() {
    let scratch = scratch();
    edit(&scratch, "odd", &[("shop", r"\u001b[2J")]);
    assert!(!scratch.run("types show odd").quiet().text().contains('\x1b'));
}
