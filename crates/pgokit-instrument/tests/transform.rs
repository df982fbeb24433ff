//! The transform on IR that no front end would write on demand.

mod setup;

use std::io::Write;
use std::process::{Command, Stdio};

use pgokit_instrument::{Burst, Earlier, Error, Llvm, Sampling, transform};

use setup::{ADAPTIVE, job, llvm};

const PRELUDE: &str = r#"
    target triple = "x86_64-unknown-linux-gnu"
    @counters = global [2 x i64] zeroinitializer, section "__llvm_prf_cnts"
    @users = global i64 0
    declare void @use(ptr)

    define void @ordinary() {
      atomicrmw add ptr @counters, i64 1 monotonic
      atomicrmw add ptr @users, i64 1 monotonic
      ret void
    }
"#;

/// The text of the module that `functions` and the prelude become.
fn transformed(functions: &str, sampling: Sampling) -> String {
    let source = format!("{PRELUDE}{functions}");
    let bitcode = transform(&llvm(), &[source.as_bytes()], &job(sampling), &Earlier::default())
        .expect("a module")
        .bytes;
    let mut command = Command::new("llvm-dis-22");
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().expect("llvm-dis");
    child.stdin.take().expect("a pipe").write_all(&bitcode).expect("a reader");
    String::from_utf8(child.wait_with_output().expect("some text").stdout).expect("UTF-8")
}

fn body<'a>(module: &'a str, name: &str) -> &'a str {
    let (_, rest) = module.split_once(&format!("define void @{name}(")).expect("the function");
    rest.split_once("\n}").expect("its end").0
}

/// The operand of a lifetime marker must be an `alloca` itself, so it cannot pass through a slot.
#[test]
#[ignore = "needs llvm-22"]
fn a_function_whose_copies_are_not_valid_stays_fully_counted() {
    let awkward = "
        define void @awkward(i64 %size) {
          %array = alloca i8, i64 %size
          br label %next
        next:
          call void @llvm.lifetime.start.p0(ptr %array)
          atomicrmw add ptr getelementptr (i64, ptr @counters, i64 1), i64 1 monotonic
          call void @use(ptr %array)
          ret void
        }";
    let module = transformed(awkward, ADAPTIVE);
    let awkward = body(&module, "awkward");
    assert!(awkward.contains("@counters") && !awkward.contains("@pgokit.sites"), "{module}");
    assert!(body(&module, "ordinary").contains("@pgokit.sites"), "{module}");
}

#[test]
#[ignore = "needs llvm-22"]
fn the_programs_own_atomics_are_left_alone() {
    for sampling in [ADAPTIVE, Sampling::Burst(Burst::new(1, 2).unwrap())] {
        let module = transformed("", sampling);
        assert!(module.contains("atomicrmw add ptr @users"), "{module}");
        assert!(!module.contains("atomicrmw add ptr @counters"), "{module}");
    }
}

#[test]
#[ignore = "needs llvm-22"]
fn a_burst_has_one_position_of_the_narrowest_width_and_wraps_where_it_can() {
    for (length, period, int, comparisons) in [
        (200, 65_535, "i16", 2),
        (200, 65_536, "i16", 1),
        (200, 65_537, "i32", 2),
        (1, 101, "i16", 1),
        (1, 65_536, "i16", 1),
        (1, u32::MAX, "i32", 1),
    ] {
        let module = transformed("", Sampling::Burst(Burst::new(length, period).unwrap()));
        let body = body(&module, "ordinary");
        assert_eq!(body.matches(&format!("store {int} ")).count(), 1, "{module}");
        let (test, _) = body.split_once("br i1").expect("the test");
        let on_position = |line: &&str| line.contains("icmp") && line.contains(&format!(" {int} "));
        assert_eq!(test.lines().filter(on_position).count(), comparisons, "{module}");
    }
}

#[test]
#[ignore = "needs llvm-16 and llvm-22"]
fn bad_libraries_and_modules_are_errors() {
    assert!(matches!(Llvm::load("libc.so.6".as_ref()), Err(Error::Load(_))));
    assert!(matches!(Llvm::load("libLLVM-16.so.1".as_ref()), Err(Error::Version(16))));
    let failure =
        |modules: &[&[u8]]| transform(&llvm(), modules, &job(ADAPTIVE), &Earlier::default()).err();
    assert!(matches!(failure(&[b"BC\xc0\xde\x35\x14"]), Some(Error::Bitcode(_))));
    assert!(matches!(failure(&[PRELUDE.as_bytes(); 2]), Some(Error::Bitcode(_))));
    assert!(matches!(failure(&[br#"target triple = "none""#]), Some(Error::Target(_))));
}
