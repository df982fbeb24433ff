//! A stored profile with shapes, and what `merge` makes of it.

use pgokit_profdata::Profile;

use crate::{Project, counts};

const STORED: &str = "version-1.profdata";

fn project() -> Project {
    let project = Project::new();
    project.copy(&format!("shapes/{STORED}"));
    project
}

fn names(project: &Project, profile: &str) -> String {
    let shapes = project.profile(profile).1;
    Vec::from_iter(shapes.iter().map(|shape| shape.name.escape_ascii().to_string())).join(" ")
}

#[test]
fn a_stored_profile_still_opens() {
    let project = project();
    let (profile, shapes) = project.profile(STORED);
    let source = String::from_utf8(project.0.read("example.c")).unwrap();
    assert_eq!(counts::assert_lines(&profile, &shapes, "example.c", &source), 7);
    let classify = shapes.iter().next().unwrap();
    assert_eq!(classify.blocks[0].opcodes.last().unwrap().name(), "switch");
    let cases = classify.blocks[0].successors.iter().filter_map(|successor| successor.case);
    assert_eq!(Vec::from_iter(cases), [0, 3, 4, -7]);
}

#[test]
fn shapes_follow_their_records_through_filters_renames_and_shards() {
    let project = project();
    project.0.write("renames", "main start\n");
    project.run(&format!(
        "pgokit merge {STORED} --function main -o main; pgokit merge {STORED} --no-function main -o rest
         pgokit merge {STORED} -o whole; pgokit merge main rest -o joined; cmp whole joined
         pgokit merge rest main -o joined; cmp whole joined
         pgokit merge {STORED} --no-shapes -o bare; pgokit merge bare main rest -o first
         pgokit merge rest bare -o part; pgokit merge main part -o second; cmp first second
         pgokit merge main -r renames -o renamed"
    ));
    assert_eq!(names(&project, "first"), "classify example.c;even example.c;odd main");
    assert_eq!(["main", "renamed", "bare"].map(|it| names(&project, it)), ["main", "start", ""]);
    assert!(project.0.read("whole").starts_with(&project.0.read("bare")));
    project.shell("pgokit merge --text whole").warns(&["cannot hold the shapes"]);
}

#[test]
fn damaged_shapes_are_noticed_and_later_ones_cost_no_counts() {
    let project = project();
    let mut bytes = project.0.read(STORED);
    let start = bytes.windows(8).position(|word| word == pgokit_shapes::MAGIC).unwrap();
    for end in start + 1..bytes.len() {
        let error = Profile::parse(&bytes[..end]).unwrap_err().to_string();
        assert!(error.starts_with("truncated in the shapes"), "{end}: {error}");
    }
    bytes[start + 8] = 9;
    project.0.write("later", &bytes);
    project.shell("pgokit merge later -o out").warns(&["version 9", "update pgokit"]);
    assert_eq!(project.0.read("out"), bytes[..start]);
    bytes[start + 40] ^= 1;
    project.0.write("damaged", &bytes);
    project.shell("pgokit merge damaged -o out").fails(&["damaged: ", "shapes are corrupt"]);
}
