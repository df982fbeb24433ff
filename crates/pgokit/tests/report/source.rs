//! Listings, the hottest lines and flame graphs.

use serde_json::{Value, json};
use testkit::harness::Scratch;

use crate::data::Data;
use crate::program::{SOURCE, trained};

const MEASURE: &str = "measure(Shape const*, long)";
const WORDS: &str = "app.profraw --binary app";

fn items(array: &Value) -> &[Value] {
    array.as_array().unwrap()
}

fn listing<'a>(data: &'a Data, name: &str) -> &'a Value {
    &data.details[data.row(name)]["listing"]
}

#[track_caller]
fn line(listing: &Value, number: u32) -> &Value {
    let mut lines = items(&listing["excerpts"]).iter().flat_map(|it| items(&it["lines"]));
    lines.find(|it| it["line"] == number).unwrap_or_else(|| panic!("no {number} in {listing}"))
}

fn counts(bars: &Value) -> Value {
    items(bars).iter().map(|bar| json!([bar["label"]["text"], bar["count"]])).collect()
}

/// Each frame's stack, with a mark on what was inlined, and its weight.
fn stacks(data: &Data) -> Vec<(String, f64)> {
    let flame = data.flame.as_ref().unwrap();
    let mut stacks = Vec::<(String, f64)>::new();
    for frame in items(&flame["frames"]) {
        let above = frame[0].as_u64().map(|it| format!("{};", stacks[it as usize].0));
        let name = flame["labels"][frame[1].as_u64().unwrap() as usize]["text"].as_str().unwrap();
        let mark = if frame[4] == true { "*" } else { "" };
        let stack = format!("{}{name}{mark}", above.unwrap_or_default());
        stacks.push((stack, frame[2].as_f64().unwrap()));
    }
    stacks
}

#[test]
#[ignore = "needs clang 22"]
fn a_listing_has_counts_branches_targets_receivers_and_neighbours() {
    let data = Data::of(&trained(SOURCE), WORDS);
    let measure = listing(&data, MEASURE);
    let spans = items(&measure["excerpts"]).iter().map(|it| json!([it["first"], it["last"]]));
    assert_eq!(Value::from_iter(spans), json!([[28, 35], [14, 18]]));
    assert_eq!(measure["excerpts"][1]["through"][1], 33);
    for (number, count) in [(31, 1000), (32, 100), (17, 20_000)] {
        assert_eq!(line(measure, number)["count"], count);
    }
    let arms = items(&line(measure, 31)["branches"][0]).iter();
    let mut arms = Vec::from_iter(arms.map(|it| (it[2][1].as_u64(), it[1].as_u64())));
    arms.sort_unstable();
    assert_eq!(arms, [(Some(32), Some(100)), (Some(33), Some(900))]);

    let call = &line(measure, 34)["calls"][0];
    let targets = json!([["Square::area() const", 750], ["Circle::area() const", 250]]);
    assert_eq!(counts(&call["targets"]), targets);
    assert_eq!(call["targets"][0]["label"]["link"], data.row("Square::area() const"));
    assert_eq!(counts(&call["receivers"]), json!([["Square", 750], ["Circle", 250]]));
    assert_eq!(counts(&measure["callers"]), json!([["main", 1000]]));
    assert_eq!(measure["callers"][0]["label"]["line"][1], 44);
    assert_eq!(counts(&measure["callees"])[2], json!(["rare(long)", 100]));

    let hottest = &data.index["lines"]["hottest"][0];
    assert_eq!((&hottest["at"][1], &hottest["row"]), (&json!(17), &json!(data.row(MEASURE))));
    let stacks = stacks(&data);
    assert_eq!(stacks[0], ("main".to_owned(), data.index["lines"]["weight"].as_f64().unwrap()));
    assert!(stacks[2].0.starts_with(&format!("main;{MEASURE};churn")), "{stacks:?}");
    assert_eq!(data.flame.unwrap()["isEstimate"], true);
}

#[test]
#[ignore = "needs clang 22"]
fn only_the_source_that_is_shown_is_in_the_page_and_what_is_amiss_is_said() {
    let scratch = trained(SOURCE);
    let of = |words: &str| Data::of(&scratch, &format!("{WORDS} {words}"));
    let has = |data: &Data, text: &str| {
        json!([data.index, data.details, data.files, data.flame]).to_string().contains(text)
    };
    let all = of("");
    assert!(has(&all, "sink / 7") && has(&all, "sink = n;"));
    assert!(!has(&all, "0x5ec2e7") && !has(&all, "volatile long sink"));

    let hottest = of("--source-limit 1");
    assert!(has(&hottest, "sink / 7") && !has(&hottest, "sink = n;"));
    assert_eq!(hottest.index["lines"]["cutoff"], hottest.index["counts"][hottest.row(MEASURE)]);
    let bare = of("--no-source");
    assert!(!has(&bare, "sink"));
    assert_eq!(
        listing(&bare, MEASURE)["excerpts"][0]["lines"],
        listing(&all, MEASURE)["excerpts"][0]["lines"]
    );

    scratch.write("shapes.cpp", format!("\n{SOURCE}"));
    assert!(of("").warning("Changed source").unwrap().contains("shapes.cpp"));
    std::fs::remove_file(scratch.path("shapes.cpp")).unwrap();
    let missing = of("");
    assert_eq!(missing.files[0]["problem"], "was not found");
    assert!(missing.warning("Missing source").unwrap().contains("--source-dir"));
    scratch.write("moved/shapes.cpp", SOURCE);
    assert_eq!(of("--source-dir moved").files, all.files);
}

#[test]
fn contexts_are_real_stacks_and_call_targets_give_an_estimate() {
    let scratch = Scratch::new();
    scratch.write("cs", "[main]:1:1\n 1: 10\n[main:1 @ f]:1:1\n 1: 70\n[g:1 @ f]:1:1\n 1: 20\n");
    let real = Data::of(&scratch, "cs");
    let expected = [("main", 80.), ("main;f", 70.), ("g", 20.), ("g;f", 20.)];
    assert_eq!(stacks(&real), expected.map(|(stack, weight)| (stack.to_owned(), weight)));
    assert_eq!(real.flame.unwrap()["isEstimate"], false);

    scratch.write("flat", "main:1:1\n 1: 10 f:1\n 2: g:1\n  1: 30 f:3\nf:1:1\n 1: 400\n");
    let guess = Data::of(&scratch, "flat");
    let expected = [("main", 440.), ("main;g*", 330.), ("main;g*;f", 300.), ("main;f", 100.)];
    assert_eq!(stacks(&guess), expected.map(|(stack, weight)| (stack.to_owned(), weight)));
    assert!(guess.index["withoutLines"].as_str().unwrap().contains("`--binary`"));
    assert_eq!(guess.flame.unwrap()["isEstimate"], true);
}

#[test]
fn an_estimate_from_real_branches_loses_no_weight_to_recursion() {
    let data = Data::of(&Scratch::new(), "%../bolt/demo-pie.tr.fdata");
    let stacks = stacks(&data);
    assert!(stacks.iter().any(|(stack, _)| stack.ends_with("main;fib")), "{stacks:?}");
    let top = Vec::from_iter(stacks.iter().filter(|it| !it.0.contains(';')).map(|it| it.1));
    let error = top.iter().sum::<f64>() - data.index["total"].as_f64().unwrap();
    assert!(error.abs() <= top.len() as f64 / 2.0, "{error}");
}

#[test]
#[ignore = "needs clang 22"]
fn a_sample_profile_gets_its_lines_and_hashed_names_from_the_binary() {
    let scratch = Scratch::new();
    let profile = "_Z7measurePK5Shapel:1:1\n 3: 900\n 4: 200 _Z4rarel:200\n_Z4rarel:1:1\n 1: 200\n";
    scratch.write("shapes.cpp", SOURCE).write("named", profile);
    scratch.shell("clang++-22 -O2 -g shapes.cpp -o app && clang++-22 shapes.cpp -o bare").ok();
    scratch.run("merge --sample --use-md5 named -o hashed").ok();
    for name in ["named", "hashed"] {
        let data = Data::of(&scratch, &format!("{name} --binary app"));
        assert_eq!(line(listing(&data, MEASURE), 31)["count"], 900);
        assert_eq!(counts(&listing(&data, "rare(long)")["callers"]), json!([[MEASURE, 200]]));
        assert_eq!(stacks(&data)[1], (format!("{MEASURE};rare(long)"), 200.0));
    }
    scratch.run("report named --binary bare").warns(&["No source lines", "bare: ", "-g"]);
}

#[test]
fn a_recording_is_read_directly_even_if_its_binary_has_no_lines() {
    let words = "%../bolt/demo-pie.perf.data --binary %../bolt/demo-pie";
    let data =
        Data::of(&Scratch::new(), &format!("{words} --baseline %../bolt/demo-pie.perf.data"));
    assert_eq!(
        (&data.index["unit"], &data.index["baseline"]["overlap"]),
        (&json!("instructions"), &json!(1.0))
    );
    assert!(data.index["counts"][data.row("fib")].as_u64().unwrap() > 0);
    assert_eq!(data.flame.unwrap()["total"].as_f64(), data.index["total"].as_f64());
    assert!(data.index["withoutLines"].as_str().unwrap().contains("no debug information"));
}

#[test]
#[ignore = "needs clang 22"]
fn a_hot_line_that_another_function_lacks_has_only_its_least_count() {
    let scratch = Scratch::new();
    scratch.write(
        "a.c",
        "volatile int sink;\nstatic inline void note(int mode) {\n  sink = 1;\n  if (mode)\n    sink = 2;\n}\n\
         __attribute__((noinline)) void fixed(void) { note(1); }\n\
         int main(int count, char **words) { for (int i = 0; i < 50; i++) { note(count); fixed(); } }\n",
    );
    let build = "\"$0\" cc --sampling off -- clang-22 -O2 a.c -o app";
    scratch.shell(&format!("{build} && LLVM_PROFILE_FILE=app.profraw ./app")).ok();
    // The second has no listing of `fixed`.
    for limit in [2, 1] {
        let data = Data::of(&scratch, &format!("{WORDS} --source-limit {limit}"));
        let hottest = items(&data.index["lines"]["hottest"]);
        let line = |number| hottest.iter().find(|it| it["at"][1] == number).unwrap();
        let counts = [3, 4].map(|number| json!([line(number)["count"], line(number)["isLeast"]]));
        assert_eq!(counts, [json!([100, null]), json!([50, true])]);
    }
}

#[test]
#[ignore = "needs clang 22 and qemu"]
fn a_profile_for_bolt_has_listings() {
    let scratch = Scratch::new();
    scratch.write("shapes.cpp", SOURCE).shell("clang++-22 -O2 -g shapes.cpp -o app").ok();
    let trace = testkit::Trace::record(&scratch.path("app"), &[]).unwrap();
    scratch.write("traces", trace.traces_text(false));
    scratch.run("perf2bolt app --pa -p traces -o app.fdata -w app.yaml").ok();
    for profile in ["app.fdata", "app.yaml"] {
        let data = Data::of(&scratch, &format!("{profile} --binary app"));
        let measure = listing(&data, MEASURE);
        for (number, count) in [(31, 1000), (32, 100)] {
            assert_eq!(line(measure, number)["count"], count, "{profile}");
        }
        let targets = json!([["Square::area() const", 750], ["Circle::area() const", 250]]);
        assert_eq!(counts(&line(measure, 34)["calls"][0]["targets"]), targets, "{profile}");
        assert_eq!(counts(&measure["callers"]), json!([["main", 1000]]), "{profile}");
        assert!(json!(data.files).to_string().contains("sink / 7"), "{profile}");
    }
}
