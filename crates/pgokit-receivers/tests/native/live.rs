//! Source lines, from programs that are built here. `cargo xtask test` installs the tools.

use std::fs;
use std::process::Command;

use pgokit_base::diagnostic::Boxed;
use pgokit_binary::{Binary, value_sites};
use pgokit_receivers::Profile;
use pgokit_receivers::SiteKind::Vtable;
use pgokit_receivers::native::{self, InstrumentedProgram, Warning};
use tempfile::TempDir;

use crate::{rows, site, testdata};

const CPP: &str = "clang++-22 -fuse-ld=lld -fprofile-generate -mllvm \
                   -enable-vtable-value-profiling sites.cpp -o program";

struct Build(TempDir);

impl Build {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        for name in ["cpp/sites.cpp", "cpp/flow.c", "rust/sites.rs"] {
            let source = testdata(name);
            fs::copy(&source, folder.path().join(source.file_name().unwrap())).unwrap();
        }
        Self(folder)
    }

    #[track_caller]
    fn run(&self, line: &str) -> &Self {
        let output = Command::new("sh").args(["-c", line]).current_dir(&self.0).output().unwrap();
        assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
        self
    }

    fn binary(&self) -> InstrumentedProgram {
        read(&self.0.path().join("program")).unwrap()
    }

    fn train(&self, environment: &str) -> Profile {
        self.run(&format!("{environment} LLVM_PROFILE_FILE=run.profraw ./program"));
        let bytes = fs::read(self.0.path().join("run.profraw")).unwrap();
        let (profile, warnings) = native::read(&bytes, Some(&self.binary())).unwrap();
        assert!(!warnings.contains(&Warning::OtherBuildId));
        profile
    }

    /// The line of each site in `file`, in the profile's order.
    #[track_caller]
    fn lines(&self, mut profile: Profile, file: &str) -> Vec<u32> {
        assert_eq!(self.binary().locate(&mut profile), []);
        let locations = profile.sites().map(|(_, site)| site.location.as_ref().unwrap());
        locations.filter(|at| at.file.ends_with(file)).map(|at| at.line).collect()
    }
}

#[test]
#[ignore = "needs clang-22 and lld-22"]
fn cpp_sites_have_their_lines() {
    let build = Build::new();
    for flags in ["-O2", "-O0", "-O2 -no-pie -fno-pic -gdwarf-4 -gz", "-Os -flto -gsplit-dwarf"] {
        let profile = build.run(&format!("{CPP} -g {flags}")).train("");
        // two, mono, wide and mixed, each with its call targets and then its vtables
        let expected = [22, 24, 22, 24, 18, 18, 20, 20, 19, 19];
        assert_eq!(build.lines(profile, "sites.cpp"), expected, "{flags}");
    }
}

#[test]
#[ignore = "needs clang-22, lld-22 and llvm-22"]
fn inlined_and_merged_sites_have_their_own_lines() {
    let source = fs::read_to_string(testdata("cpp/flow.c")).unwrap();
    let marked = (1..).zip(source.lines()).filter(|(_, text)| text.ends_with("// site"));
    let marked: Vec<u32> = marked.map(|(line, _)| line).collect();
    let build = Build::new();
    for level in ["-O0", "-O2", "-Os"] {
        let clang = format!("clang-22 -g {level} -fuse-ld=lld flow.c -o program");
        let profile = build.run(&format!("{clang} -fprofile-generate")).train("");
        let expected = build.lines(profile.clone(), "flow.c");
        let mut distinct = expected.clone();
        distinct.sort_unstable();
        distinct.dedup();
        assert_eq!(distinct, marked, "{level}");

        // Sampled instrumentation calls the runtime through a wrapper.
        build.run(
            "llvm-objcopy-22 --redefine-sym __llvm_profile_instrument_target=pgokit.record program",
        );
        assert_eq!(build.lines(profile.clone(), "flow.c"), expected, "{level}");

        // This program is never run, so it needs no more of the runtime than the names.
        build.run(&format!(
            "echo 'void __llvm_profile_instrument_target() {{}}' > stub.c && \
             clang-22 --target=aarch64-linux-gnu -c stub.c && \
             {clang} --target=aarch64-linux-gnu -fprofile-generate -c -o flow.o && \
             ld.lld-22 --unresolved-symbols=ignore-all -e main flow.o stub.o -o program"
        ));
        assert_eq!(build.lines(profile, "flow.c"), expected, "AArch64 {level}");
    }
}

#[test]
#[ignore = "needs rustc's profiler runtime"]
fn rust_sites_have_their_lines() {
    let build = Build::new();
    build.run("rustc -O -g -Csymbol-mangling-version=v0 -Cprofile-generate sites.rs -o program");
    assert_eq!(build.lines(build.train(""), "sites.rs"), [19, 21]);
}

#[test]
#[ignore = "needs clang-22 and lld-22"]
fn another_limit_shows_in_the_counts() {
    let build = Build::new();
    build.run(&format!("{CPP} -O2"));
    for limit in [8, 32] {
        let profile = build.train(&format!("LLVM_VP_MAX_NUM_VALS_PER_SITE={limit}"));
        let wide = site(&profile, "wide(Shape*)", Vtable);
        assert_eq!((wide.full, wide.width, wide.tally.total()), (true, Some(limit), 100_000));
        assert!(!site(&profile, "mixed(Shape*)", Vtable).full);
    }
}

#[test]
#[ignore = "needs clang-22, lld-22 and llvm-22"]
fn a_binary_names_vtables_and_says_what_it_lacks() {
    let build = Build::new();
    build.run(&format!("{CPP} -O2 -Wl,--build-id=0x1234"));
    let nameless = fs::read(testdata("cpp/no-names.profdata")).unwrap();
    let (mut profile, warnings) = native::read(&nameless, Some(&build.binary())).unwrap();
    assert_eq!(warnings, [Warning::OtherBuildId]);
    assert_eq!(rows(site(&profile, "mixed(Shape*)", Vtable))[2].0, "(anonymous namespace)::Local");

    assert_eq!(build.binary().locate(&mut profile), [Warning::NoDebugInfo]);
    build.run("llvm-strip-22 program");
    assert_eq!(build.binary().locate(&mut profile), [Warning::Stripped]);
    build
        .run(&format!("sed -i 's/if (both)/while (both \\&\\& r < 0)/' sites.cpp && {CPP} -O2 -g"));
    assert_eq!(build.binary().locate(&mut profile), [Warning::OtherBuild(1)]);
    assert!(profile.sites().all(|(f, site)| site.location.is_none() == f.name.starts_with("two")));

    build.run("llvm-objcopy-22 --strip-symbol __llvm_profile_instrument_target program");
    assert_eq!(build.binary().locate(&mut profile), [Warning::OtherBuild(1), Warning::NoLines(6)]);

    build.run("clang-22 flow.c -o program");
    for (name, message) in [("program", "instrumented"), ("flow.c", "not an ELF"), ("no", "path")] {
        let error = read(&build.0.path().join(name)).unwrap_err();
        let error = format!("{error}; {}", error.hint().unwrap());
        assert!(error.contains(message), "{error}");
    }
}

#[test]
#[ignore = "needs clang-22 and lld-22"]
fn a_damaged_binary_causes_no_panic() {
    let build = Build::new();
    build.run("clang-22 -g -O2 -fuse-ld=lld -fprofile-generate flow.c -o program");
    let whole = fs::read(build.0.path().join("program")).unwrap();
    let mut random = fastrand::Rng::with_seed(1);
    let refused = (0..60).filter(|_| {
        let mut bytes = whole.clone();
        (0..200).for_each(|_| bytes[random.usize(..whole.len())] = random.u8(..));
        Binary::from_bytes(bytes, "damaged".as_ref()).and_then(|it| value_sites::find(&it)).is_err()
    });
    assert!((1..60).contains(&refused.count()), "both outcomes must be reached");
}

fn read(path: &std::path::Path) -> Result<InstrumentedProgram, Boxed> {
    Ok(InstrumentedProgram::read(&Binary::open(path)?)?)
}
