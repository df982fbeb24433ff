use super::*;

#[test]
fn banners_identify_compilers() {
    for (banner, expected) in [
        ("rustc 1.95.0 (59807616e 2026-04-14)", Compiler::Rustc),
        ("Debian clang version 16.0.6 (15~deb12u1)\nTarget: x86_64", Compiler::Clang(16)),
        ("clang version 22.1.8", Compiler::Clang(22)),
        ("clang version 24.0.0git", Compiler::Clang(24)),
        ("clang version 22.0.0git", Compiler::UnnumberedClang),
        ("Android (12027248, +pgo) clang version 18.0.1", Compiler::UnnumberedClang),
        ("Apple clang version 17.0.0 (clang-1700.0.13.5)", Compiler::UnnumberedClang),
    ] {
        assert_eq!(identify(banner).unwrap(), expected, "{banner}");
    }
}

#[test]
fn other_programs_are_refused() {
    let gnu = |name| identify(&format!("{name} 12.2.0\nCopyright Free Software Foundation, Inc."));
    for name in ["gcc (GCC)", "cc (Debian)", "x86_64-linux-gnu-g++-12 (Debian)", "gcc.exe"] {
        assert!(matches!(gnu(name), Err(Error::Gcc)), "{name}");
    }
    assert!(matches!(gnu("ls (GNU coreutils)"), Err(Error::Unrecognised(_))));
    assert!(matches!(identify(""), Err(Error::Unrecognised(_))));
    let empty = tempfile::tempdir().unwrap();
    assert!(matches!(indexed_version_for(&empty.path().join("clang")), Err(Error::Run(_))));
}

#[test]
fn each_release_has_its_version() {
    let versions: Vec<_> = (13..=23).map(|llvm| for_release(llvm).unwrap()).collect();
    assert_eq!(versions, [7, 7, 8, 9, 10, 11, 12, 12, 12, 13, 14]);
    assert!(matches!(for_release(12), Err(Error::TooOld(_))));
}

#[test]
fn rustc_goes_by_its_llvm() {
    assert_eq!(for_rustc("rustc 1.85.0\nLLVM version: 19.1.7\n").unwrap(), 12);
    assert_eq!(for_rustc("rustc 2.0.0\nLLVM version: 40.1.0\n").unwrap(), 14);
    assert!(matches!(
        for_rustc("rustc 1.95.0\nCranelift version: 0.1"),
        Err(Error::Unrecognised(_))
    ));
    // The oldest rustc that builds this crate has LLVM 22.
    assert!(indexed_version_for(Path::new("rustc")).unwrap() >= 13);
}

#[test]
#[ignore = "needs clang-16, clang-19 and clang-22"]
fn real_clangs_answer_by_number_and_by_output() {
    for (clang, by_number, by_output) in
        [("clang-16", 9, 7), ("clang-19", 12, 12), ("clang-22", 13, 13), ("clang-cl-22", 13, 13)]
    {
        assert_eq!(indexed_version_for(Path::new(clang)).unwrap(), by_number, "{clang}");
        assert_eq!(emitted::indexed_version(Path::new(clang)).unwrap(), by_output, "{clang}");
    }
}
