//! Shapes from `pgokit cargo`.

use pgokit_shapes::Shape;

use crate::{Project, counts};

const LIBRARY: &str = "#[inline(never)]
pub fn sum<T: Copy + Into<u64>>(items: &[T]) -> u64 {
    let mut sum = 0;
    for &item in items {
        if item.into() % 4 == 0 {
            sum += std::hint::black_box(1u64); /* 3 */
        }
    }
    sum
}
#[inline(never)]
pub fn half(n: u64) -> u64 { n / 2 }
";
const PROGRAM: &str = "fn main() {
    let (small, large) = std::hint::black_box(([4u8, 5, 8], [1u32, 12]));
    println!(\"{}\", middle::half(middle::sum(&small) + middle::sum(&large)));
}";

/// A program that uses a library through another.
fn workspace() -> Project {
    let project = Project::new();
    let package =
        |name| format!("[package]\nname = '{name}'\nversion = '1.0.0'\nedition = '2021'\n");
    let uses = |name, path| format!("[dependencies]\n{name} = {{ path = '{path}' }}\n");
    (project.0.write("Cargo.toml", package("app") + &uses("middle", "middle") + "[workspace]\n"))
        .write("src/main.rs", PROGRAM)
        .write("middle/Cargo.toml", package("middle") + &uses("leaf", "../leaf"))
        .write("middle/src/lib.rs", "pub use leaf::*;")
        .write("leaf/Cargo.toml", package("leaf"))
        .write("leaf/src/lib.rs", LIBRARY);
    project
}

#[test]
#[ignore = "needs rustc's profiler runtime, and binutils"]
fn every_crate_has_shapes_and_the_program_is_otherwise_the_same() {
    let project = workspace();
    for (sampling, settings) in [("off", "debug=0"), ("adaptive", "debug=0"), ("off", "lto=true")] {
        let build =
            format!("--sampling {sampling} -- build --release --config profile.release.{settings}");
        project.run(&format!(
            "for shapes in --no-shapes ''; do
                 pgokit cargo $shapes {build}; train target/pgokit/*/release/app
                 pgokit merge --text trained.profdata -o counts$shapes
                 readelf -SW target/pgokit/*/release/app | grep -c debug >>counts$shapes || true
             done
             cmp counts counts--no-shapes"
        ));
        let (profile, shapes) = project.assert_complete();
        assert_eq!(counts::assert_lines(&profile, &shapes, "leaf/src/lib.rs", LIBRARY), 1);
        for name in ["sum<u8>", "sum<u32>", "half"] {
            assert!(shapes.iter().any(|shape| *shape.source_name == *name.as_bytes()), "{name}");
        }
    }
}

#[test]
#[ignore = "needs rustc's profiler runtime"]
fn an_incremental_build_keeps_the_shapes_of_what_it_did_not_compile() {
    let project = workspace();
    let build = "pgokit cargo --sampling off -- build; train target/pgokit/*/debug/app";
    project.run(build);
    project.0.write("src/main.rs", format!("\n\n{PROGRAM}"));
    project.run(build);
    let (_, shapes) = project.assert_complete();
    let line = |main: &Shape| main.locations[main.location.unwrap() as usize].line;
    assert_eq!(
        Vec::from_iter(shapes.iter().filter(|it| &*it.source_name == b"main").map(line)),
        [3]
    );
}

#[test]
#[ignore = "needs rustc's profiler runtime, and cc"]
fn a_static_library_takes_its_shapes_through_any_link() {
    let project = workspace();
    let library = "#[no_mangle] pub extern \"C\" fn half(n: u64) -> u64 { middle::half(n) }";
    project.0.write("src/lib.rs", library);
    project.0.write("user.c", "long half(long); int main(void) { return half(1); }");
    project.run("printf '[lib]\\ncrate-type = [\"staticlib\"]' >>Cargo.toml");
    for sampling in ["off", "adaptive"] {
        project.run(&format!(
            "pgokit cargo --sampling {sampling} -- build --release --lib
             cc user.c target/pgokit/*/release/libapp.a -u __llvm_profile_runtime -o app
             rm -rf raw; ./app; pgokit merge --shapes-from app -o trained.profdata raw"
        ));
        assert_eq!(project.assert_complete().1.len(), 2);
    }
}
