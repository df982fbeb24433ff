//! The shapes that builds record, and their way into a merged profile.
#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

mod cargo;
mod clang;
mod counts;
mod merging;

use std::fs;
use std::path::Path;

use pgokit_profdata::Profile;
use pgokit_shapes::Shapes;
use testkit::harness::{Ran, Scratch};

/// A scratch folder with `example.c`, and a cache of its own.
struct Project(Scratch);

impl Project {
    fn new() -> Self {
        let project = Self(Scratch::new());
        project.copy("shapes/example.c");
        project
    }

    /// Brings in a file of `testdata`.
    fn copy(&self, path: &str) {
        let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../testdata").join(path);
        self.0.write(path.rsplit('/').next().unwrap(), fs::read(source).unwrap());
    }

    /// Runs a script that stops at its first failure. `train PROGRAM` leaves `trained.profdata`.
    fn shell(&self, script: &str) -> Ran {
        self.0.shell(&format!(
            "set -e; export XDG_CACHE_HOME=$PWD/cache LLVM_PROFILE_FILE=$PWD/raw/%m.profraw
             export PGOKIT_SEED=1; unset CARGO_TARGET_DIR RUSTFLAGS CARGO_INCREMENTAL
             unset CARGO_PROFILE_DEV_DEBUG
             pgokit() {{ \"$0\" \"$@\"; }}
             train() {{ rm -rf raw; \"$@\" >/dev/null; pgokit merge -o trained.profdata raw; }}
             {script}"
        ))
    }

    #[track_caller]
    fn run(&self, script: &str) -> String {
        self.shell(script).ok().text()
    }

    fn profile(&self, name: &str) -> (Profile, Shapes) {
        let profile = Profile::read(&self.0.path(name)).unwrap();
        let shapes = profile.shapes().unwrap();
        (profile, shapes)
    }

    /// Checks that every function of `trained.profdata` has its shape, with its value sites.
    #[track_caller]
    fn assert_complete(&self) -> (Profile, Shapes) {
        let (profile, shapes) = self.profile("trained.profdata");
        assert!(!shapes.is_empty());
        for function in profile.functions() {
            let shape = counts::shape_of(&shapes, function);
            for kind in pgokit_profdata::ValueKind::ALL {
                assert_eq!(shape.value_sites[kind as usize].len(), function.sites(kind).len());
            }
        }
        (profile, shapes)
    }
}
