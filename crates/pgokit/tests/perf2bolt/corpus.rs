//! The corpus, against what perf2bolt 22 made of it.

use crate::profiles::{assert_same_functions, counts, demo, functions, text};

const BINARIES: [&str; 2] = ["demo-pie", "demo-nopie"];
/// The edge from the recursive call to its continuation, which perf2bolt loses.
const CONTINUATION: &str = "1 cont_recursive 7 1 cont_recursive c 0";

#[test]
fn pre_aggregated_text_gives_perf2bolts_profile_and_the_lost_continuation() {
    let scratch = demo();
    for binary in BINARIES {
        for kind in ["tr", "t-only", "bf"] {
            let case = format!("{binary}.{kind}");
            scratch
                .run(&format!("perf2bolt {binary} --pa -p {case}.preagg --strict -o fdata -w yaml"))
                .warns(&["0.0% of traces"]);
            let without =
                |name: &str| text(&scratch, name).replace(&format!("{CONTINUATION} 39\n"), "");
            // Returns need not be marked as such for pgokit, as they must for perf2bolt.
            let case = case.replace("t-only", "tr");
            assert_eq!(without("fdata"), without(&format!("{case}.fdata")), "{kind} of {binary}");
            assert_eq!(counts(&text(&scratch, "fdata"))[CONTINUATION], 39);

            let mut expected = functions(&scratch.read(&format!("{case}.yaml")));
            let recursive = expected.get_mut("cont_recursive").unwrap();
            *recursive = recursive.replace("succ [(2, 0, 0)]", "succ [(2, 39, 0)]");
            assert_same_functions(&functions(&scratch.read("yaml")), &expected, &case);
        }
    }
}

#[test]
fn blocks_have_perf2bolts_hashes_down_to_their_operands() {
    let scratch = demo();
    let hashes = |name: &str| {
        let profile = pgokit_bolt::yaml::Profile::parse(&scratch.read(name)).unwrap();
        let blocks = profile.functions.iter().flat_map(|function| {
            function.blocks.iter().map(|block| (function.name.clone(), block.index, block.hash))
        });
        std::collections::BTreeSet::from_iter(blocks)
    };
    for binary in BINARIES {
        scratch
            .run(&format!("perf2bolt {binary} -p {binary}.tr.preagg --strict -o o -w yaml"))
            .ok();
        assert_eq!(hashes("yaml"), hashes(&format!("{binary}.tr.yaml")), "{binary}");
    }
}

#[test]
fn branch_stacks_give_perf2bolts_profile_but_use_their_types() {
    let scratch = demo();
    for binary in BINARIES {
        let ran = scratch.run(&format!("perf2bolt {binary} -p {binary}.perf.data -o -")).ok();
        let (ours, theirs) = (ran.text(), text(&scratch, &format!("{binary}.perf.fdata")));
        let (ours, mut theirs) = (counts(&ours), counts(&theirs));
        // Returns from libc leave no false entries, and credit a continuation that is an entry point.
        theirs.retain(|line, _| {
            !line.starts_with("0 [unknown]") || line.split(' ').nth(5) == Some("0")
        });
        for edge in [CONTINUATION, "1 cont_entry 7 1 cont_entry c 0"] {
            assert!(theirs.insert(edge, ours[edge]).is_none() && ours[edge] >= 19, "{edge}");
        }
        assert_eq!(ours, theirs);
    }
}

#[test]
fn sampled_addresses_give_perf2bolts_fdata_and_a_yaml_that_keeps_them() {
    let scratch = demo();
    for binary in BINARIES {
        for flag in ["--ba", "-nl"] {
            scratch
                .run(&format!("perf2bolt {binary} {flag} -p {binary}.perf.data -o fdata -w yaml"))
                .ok();
            assert_eq!(
                counts(&text(&scratch, "fdata")),
                counts(&text(&scratch, &format!("{binary}.basic.fdata")))
            );
        }
        let fdata = text(&scratch, "fdata");
        assert!(fdata.starts_with("no_lbr cycles:u:\n"));
        let profile = pgokit_bolt::yaml::Profile::parse(&scratch.read("yaml")).unwrap();
        let decoded: Vec<_> =
            profile.functions.iter().filter(|function| function.block_count > 0).collect();
        assert!(decoded.len() > 10);
        for function in decoded {
            let own = counts(&fdata)
                .into_iter()
                .filter(|(line, _)| line.starts_with(&format!("1 {} ", function.name)));
            assert_eq!(
                function.blocks.iter().map(|b| b.events).sum::<u64>(),
                own.map(|(_, n)| n).sum(),
                "{}",
                function.name
            );
        }
    }
}

#[test]
fn pre_aggregated_output_loses_nothing() {
    let scratch = demo();
    for input in [
        "-p demo-pie.perf.data",
        "--ba -p demo-pie.perf.data",
        "-p demo-pie.bf.preagg",
        "-p demo-pie.tr.preagg",
    ] {
        let mode = if input.contains("--ba") { "--ba" } else { "" };
        scratch
            .run(&format!(
                "perf2bolt demo-pie {input} -o small --profile-format=preagg -w direct.yaml"
            ))
            .ok();
        let direct = scratch.run(&format!("perf2bolt demo-pie {input} -o -")).ok();
        assert_eq!(
            scratch
                .run(&format!("perf2bolt demo-pie {mode} -p small -o - -w again.yaml"))
                .ok()
                .text(),
            direct.text()
        );
        assert_eq!(text(&scratch, "again.yaml"), text(&scratch, "direct.yaml"));
        assert!(scratch.read("small").len() < 30_000);
    }
}

#[test]
fn several_inputs_are_added_whatever_the_thread_count() {
    let scratch = demo();
    let convert = |words: &str| scratch.run(&format!("perf2bolt -o - {words}")).ok().text();
    let (stacks, records) =
        (convert("demo-pie -p demo-pie.perf.data"), convert("demo-pie -p demo-pie.tr.preagg"));
    let both = convert("-p demo-pie.perf.data -p demo-pie.tr.preagg demo-pie --no-threads");
    let edge = counts(&records)
        .into_keys()
        .find(|line| line.starts_with("1 fib ") && line.ends_with(" 1 fib 0 0"))
        .unwrap();
    assert_eq!(counts(&both)[edge], counts(&stacks)[edge] + counts(&records)[edge]);
    assert_eq!(convert("demo-pie -j 5 -p demo-pie.tr.preagg demo-pie.perf.data"), both);
}

#[test]
fn flags_that_ask_for_the_defaults_change_nothing() {
    let scratch = demo();
    let flags = "-v=0 -v 0 -profile-use-dfs=0 -enable-bat -lite=0 -relocs -infer-fall-throughs -skip-funcs=";
    scratch.run(&format!("perf2bolt {flags} demo-pie -p demo-pie.bf.preagg -o fdata")).ok();
    assert_eq!(scratch.read("fdata"), scratch.read("demo-pie.bf.fdata"));
}

#[test]
fn links_answer_to_bolts_names() {
    let scratch = demo();
    scratch.run("link-tools tools").quiet();
    let run = |tool: &str, words: &str| scratch.run_program(scratch.path(tool), words, b"").ok();
    run(
        "tools/perf2bolt",
        "-pa -p=demo-pie.bf.preagg -strict=0 -ignore-interrupt-lbr demo-pie -o a.fdata",
    );
    assert_eq!(scratch.read("a.fdata"), scratch.read("demo-pie.bf.fdata"));
    assert_eq!(counts(&run("tools/merge-fdata", "a.fdata a.fdata").text())[CONTINUATION], 78);
    assert!(run("tools/perf2bolt", "--version").text().contains("LLVM version 22"));
}
