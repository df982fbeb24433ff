//! The binaries in `testdata/bolt`, against the profiles that perf2bolt made of them.

use std::collections::BTreeMap;
use std::fs;

use pgokit_binary::Address;
use pgokit_binary::code::{Architecture, Flow, FunctionId, Program};

use crate::{listing, testdata};

const BINARIES: [&str; 2] = ["demo-pie", "demo-nopie"];

fn open(binary: &str) -> (Program, BTreeMap<String, FunctionId>) {
    let program = crate::open(&testdata(&format!("bolt/{binary}"))).unwrap();
    let ids = program.functions().map(|id| (listing::name(&program, id), id)).collect();
    (program, ids)
}

fn read(binary: &str, suffix: &str) -> String {
    fs::read_to_string(testdata(&format!("bolt/{binary}.{suffix}"))).unwrap()
}

#[test]
fn graphs_and_hashes_are_those_of_the_profiles() {
    for binary in BINARIES {
        let (program, ids) = open(binary);
        let listed = listing::parse(&read(binary, "tr.yaml"));
        assert!(listed.len() > 15);
        for (name, listed) in &listed {
            let cfg = program.cfg(ids[name]).unwrap();
            assert_eq!(listing::difference(cfg.as_ref(), listed), None, "{binary}: {name}");
            assert_eq!(
                program.is_pseudo(ids[name]),
                name.contains("@PLT") || name.contains(".plt")
            );
        }
    }
}

#[test]
fn headers_are_read() {
    for binary in BINARIES {
        let (program, ids) = open(binary);
        assert_eq!(program.architecture(), Architecture::X86_64);
        assert!(!program.is_stripped());
        let id: String =
            program.build_id().unwrap().iter().map(|byte| format!("{byte:02x}")).collect();
        assert!(read(binary, "tr.yaml").contains(&format!("binary-build-id: {id}\n")));
        let [segment] = program.code_segments() else { panic!("not one code segment") };
        assert!(program.address(ids["main"]).0 - segment.address.0 < segment.size);
        assert!(program.section(".interp").unwrap().unwrap().starts_with(b"/lib"));
        assert_eq!(program.section(".note.bolt_bat").unwrap(), None);
    }
}

#[test]
fn local_names_can_include_their_file() {
    let (program, ids) = open("demo-pie");
    let names = ["helper/1", "helper/2", "main"].map(|name| program.name_with_file(ids[name]));
    assert_eq!(names, [&b"helper/demo.c/1"[..], b"helper/other.c/1", b"main"]);
}

#[test]
fn padding_belongs_to_the_function_before_it() {
    let (program, ids) = open("demo-pie");
    let id = ids["_start"];
    let (end, next) =
        (program.address(id).0 + program.size(id), program.address(FunctionId(id.0 + 1)));
    assert!(end < next.0);
    assert_eq!(program.function_at(Address(next.0 - 1)), Some(id));
    assert_eq!(program.function_at(next), Some(FunctionId(id.0 + 1)));
    assert_eq!(program.function_at(Address(0)), None);
    assert_eq!(program.function_at(Address(u64::MAX)), None);
}

#[test]
fn every_traced_branch_is_a_transfer_of_its_kind() {
    for binary in BINARIES {
        let (program, _) = open(binary);
        let mut flows = Vec::new();
        for line in read(binary, "tr.preagg").lines() {
            let words: Vec<_> = line.split(' ').collect();
            let address = |word| u64::from_str_radix(word, 16).ok().map(Address);
            let Some(source) = address(words[1]) else { continue };
            let Some(id) = program.function_at(source) else { continue };
            let alone = program.flow_at(source).unwrap().unwrap();
            assert_eq!(alone == Flow::Return, words[0] == "R", "{line}");
            let Some(cfg) = program.cfg(id).unwrap() else { continue };
            let offset = (source.0 - program.address(id).0) as u32;
            let transfer = cfg.transfers.iter().find(|transfer| transfer.offset == offset).unwrap();
            if transfer.target.is_some() {
                assert_eq!((transfer.target, transfer.flow), (address(words[2]), alone), "{line}");
            }
            flows.push(transfer.flow);
        }
        for flow in
            [Flow::Call, Flow::TailCall, Flow::ConditionalJump, Flow::JumpTable, Flow::Return]
        {
            assert!(flows.contains(&flow), "{binary}: {flow:?}");
        }
    }
}
