//! Reading IR, the stored form, and the files that hold it.
#![allow(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

use std::fs;
use std::io::Cursor;

use object::{Object, ObjectSection};
use pgokit_shapes::{
    Block, CfgHash, Counter, Error, Opcode, Shape, Shapes, Site, Stored, container, read_binary,
};

const IR: &str = include_str!("function.ll");

fn parse(ir: &str) -> Result<Shapes, Error> {
    pgokit_shapes::from_ir(ir.as_bytes(), &mut |_, file| file.to_vec())
}

fn function(ir: &str) -> Shape {
    parse(ir).unwrap().get(b"a.c;f", CfgHash(u64::MAX - 1), 3).unwrap().clone()
}

#[test]
fn a_function_is_read_without_its_instrumentation() {
    let shape = function(IR);
    let names = |block: &Block| Vec::from_iter(block.opcodes.iter().map(|it| it.name())).join(",");
    let blocks = ["switch", "invoke", "landingpad,unreachable", "icmp ult,select,call,ret"];
    assert_eq!(Vec::from_iter(shape.blocks.iter().map(names)), blocks);
    let edges = shape.blocks.iter().flat_map(|it| &it.successors).map(|it| (it.block, it.case));
    assert_eq!(
        Vec::from_iter(edges),
        [(3, None), (1, Some(-5)), (3, Some(7)), (3, None), (2, None)]
    );

    let select = Site { block: 3, instruction: 1, location: Some(4) };
    let on_edge = Counter::Edge { from: 0, successor: 2 };
    assert_eq!(shape.counters, [on_edge, Counter::Block(1), Counter::Select(select)]);
    assert_eq!(shape.value_sites[0], [Site { block: 1, instruction: 0, location: Some(2) }]);
    assert_eq!(shape.blocks[1].calls[0].callee, None);
    assert_eq!(shape.blocks[1].references, [b"a \"table\""[..].into()]);
    assert_eq!(shape.blocks[3].calls[0].callee.as_deref(), Some(&b"a.c;g"[..]));

    assert_eq!(&*shape.source_name, b"f<T, line: 9>");
    let lines = shape.locations.iter().map(|it| (str::from_utf8(&it.file).unwrap(), it.line));
    let expected = [("a.c", 10), ("a.c", 11), ("a.c", 12), ("a.c", 13), ("b\\.h", 2)];
    assert_eq!(Vec::from_iter(lines), expected);
    assert_eq!(shape.locations[4].inlined_at, Some(3));
    assert_eq!((&shape.blocks[3].locations[..], shape.blocks[3].end), (&[4, 1][..], Some(1)));
    assert_eq!(shape.blocks[3].lines, [4, 4, 1, 1].map(Some));
    assert_eq!(Vec::from_iter(shape.inlined.iter().map(|it| (it.call, it.line))), [(3, 10)]);
    assert_eq!(shape.checksums, [(b"a.c"[..].into(), 0x12f_u128.to_be_bytes())]);

    let all = parse(IR).unwrap();
    assert_eq!(all.len(), 2);
    assert!(all.get(b"a.c;g", CfgHash(1), 1).is_some(), "a timestamp is no counter");
}

#[test]
fn a_fingerprint_follows_the_code_and_not_its_names() {
    let details = |old, new| {
        Vec::from_iter(function(&IR.replace(old, new)).blocks.into_iter().flat_map(|it| it.details))
    };
    let original = details("", "");
    for (old, new) in
        [("@.str", "@.str.12"), ("%6", "%less"), ("align 4", "align 8"), ("(8)", "(9)")]
    {
        assert_eq!(details(old, new), original, "{old}");
    }
    for (old, new) in [("%5, 9", "%5, 8"), ("c\"label", "c\"Label"), ("i128", "i64")] {
        assert_ne!(details(old, new), original, "{old}");
    }
}

#[test]
fn ir_that_is_cut_short_or_lacks_a_line_gives_no_invalid_shape() {
    let without = |line| String::from_iter(IR.split_inclusive('\n').filter(|it| *it != line));
    let cut = (0..IR.len()).map(|end| IR[..end].to_owned());
    for ir in cut.chain(IR.split_inclusive('\n').map(without)) {
        assert!(parse(&ir).unwrap_or_default().iter().all(Shape::is_valid), "{ir}");
    }
    assert!(parse(&IR.replace("i32 3, i32 1)", "i32 3, i32 0)")).is_err());
}

#[test]
fn every_truncation_and_every_changed_byte_is_refused() {
    let bytes = parse(IR).unwrap().encode();
    assert_eq!(Shapes::decode(&bytes).unwrap(), parse(IR).unwrap());
    for at in 1..bytes.len() {
        assert!(matches!(Shapes::decode(&bytes[..at]), Err(Error::Truncated { .. })), "{at}");
        let mut changed = bytes.clone();
        changed[at] ^= 0x10;
        assert!(Shapes::decode(&changed).is_err(), "{at}");
    }
}

#[test]
fn damaged_content_gives_no_invalid_shape() {
    let content = zstd::decode_all(&parse(IR).unwrap().encode()[36..]).unwrap();
    for at in 0..content.len() {
        assert!(Shapes::decode_content(&content[..at]).is_err(), "{at}");
        for byte in [0, 1, 2, 0x7f, 0xff] {
            let mut changed = content.clone();
            changed[at] = byte;
            let shapes = Shapes::decode_content(&changed).unwrap_or_default();
            assert_eq!(Shapes::decode(&shapes.encode()).unwrap(), shapes);
        }
    }
}

#[test]
fn a_chunk_may_not_claim_much_more_than_its_size_and_the_writer_keeps_to_that() {
    let (opcodes, details) = (vec![Opcode(1); 1 << 17], vec![0; 1 << 17]);
    let blocks = vec![Block { opcodes, details, ..Block::default() }];
    let shapes = Shapes::from_iter([Shape { blocks, ..Shape::default() }]);
    let mut bytes = shapes.encode();
    assert_eq!(Shapes::decode(&bytes).unwrap(), shapes);

    bytes[28..36].copy_from_slice(&(1u64 << 40).to_le_bytes());
    let checksum = xxhash_rust::xxh3::xxh3_64(&bytes[28..]);
    bytes[20..28].copy_from_slice(&checksum.to_le_bytes());
    assert!(Shapes::decode(&bytes).unwrap_err().to_string().contains("claim more bytes"));
}

#[test]
fn a_chunk_of_a_later_version_costs_only_its_own_shapes() {
    let shapes = parse(IR).unwrap();
    let mut later = shapes.encode();
    later[8] = 3;
    let stored = Stored::parse(&[later, vec![0; 3], shapes.encode()].concat()).unwrap();
    let (readable, failure) = stored.decode_readable();
    assert!(readable == shapes && matches!(failure, Some(Error::UnsupportedVersion(3))));
}

#[test]
fn of_two_shapes_for_one_record_the_same_one_stays() {
    let first = function(IR);
    let moved = function(&IR.replace("line: 12", "line: 14"));
    let left_over = Shape { is_left_over: true, ..first.clone() };
    let mut all = [left_over, moved, function(&IR.replace("!dbg", "!other")), first.clone()];
    for _ in 0..all.len() {
        all.rotate_left(1);
        assert_eq!(Shapes::from_iter(all.clone()), Shapes::from_iter([first.clone()]));
    }
}

#[test]
fn a_record_is_exact_only_if_all_its_shapes_are() {
    let exact = Shape { is_exact: true, ..function(IR) };
    let moved = function(&IR.replace("line: 12", "line: 14"));
    for pair in [[exact.clone(), moved.clone()], [moved, exact.clone()]] {
        assert_eq!(Shapes::from_iter(pair), Shapes::from_iter([function(IR)]));
    }
    let both = Shapes::from_iter([exact.clone(), exact]);
    assert!(Shapes::decode(&both.encode()).unwrap().iter().all(|shape| shape.is_exact));
}

#[test]
fn shapes_that_are_not_wanted_are_passed_over() {
    let all = parse(IR).unwrap();
    for shape in all.iter() {
        let stored = Stored::parse(&all.encode()).unwrap();
        let (found, failure) = stored.decode_named(&|name| *name == *shape.name);
        assert!(failure.is_none() && found == Shapes::from_iter([shape.clone()]));
    }
}

#[test]
fn shapes_join_a_program_or_bitcode_and_nothing_else_changes() {
    let shapes = parse(IR).unwrap();
    let program = include_bytes!("../../../testdata/bolt/demo-pie");
    let folder = tempfile::tempdir().unwrap();
    let attached = |original: &[u8]| {
        let mut content = Cursor::new(original.to_vec());
        for shape in shapes.iter() {
            let one = Shapes::from_iter([shape.clone()]).encode();
            assert!(container::attach(&mut content, &one).unwrap());
        }
        fs::write(folder.path().join("file"), content.get_ref()).unwrap();
        assert_eq!(read_binary(&folder.path().join("file")).unwrap(), shapes);
        content.into_inner()
    };
    attached(b"BC\xc0\xde");
    let sections = |bytes: &[u8]| {
        let file = object::File::parse(bytes).unwrap();
        let others = file.sections().filter(|it| it.name() != Ok(".shstrtab"));
        Vec::from_iter(others.map(|it| (it.name().unwrap().to_owned(), it.address(), it.size())))
    };
    let mut after = sections(&attached(program));
    assert!(
        after.pop().is_some_and(|(name, address, _)| name == container::SECTION && address == 0)
    );
    assert_eq!(after, sections(program));

    assert!(!container::attach(&mut Cursor::new(b"text".to_vec()), b"x").unwrap());
    for end in (4..program.len()).step_by(97) {
        assert!(container::attach(&mut Cursor::new(program[..end].to_vec()), b"x").is_err());
    }
}
