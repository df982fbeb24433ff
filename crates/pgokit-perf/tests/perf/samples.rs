//! What a sample turns into, in each layout.

use pgokit_base::bytes::ByteOrder;
use pgokit_perf::Hits;

use crate::builder::*;
use crate::*;

const KERNEL: u64 = 0xffff_ffff_8100_0000;

#[test]
fn every_layout_gives_the_same_traces() {
    let stack = [
        Branch { mispredicted: true, ..jump(BASE + 0x730, BASE + 0x740) },
        Branch { kind: 6, ..jump(0x7f00_0000, BASE + 0x720) },
        Branch { kind: 4, ..jump(BASE + 0x700, 0x7f00_0000) },
    ];
    let returned = Trace { origin: Origin::Return(Address(0)), ..trace(0, 0x1720, Some(0x1730)) };
    let expected = [
        (trace(0x1730, 0x1740, None), Hits { count: 2, mispredicted: 2 }),
        (returned, Hits { count: 2, mispredicted: 0 }),
        (trace(0x1700, 0, Some(0)), Hits { count: 2, mispredicted: 0 }),
    ];
    let optional = [
        IP, TIME, ADDR, READ, CALLCHAIN, EVENT_ID, CPU, PERIOD, STREAM_ID, RAW, WEIGHT, IDENTIFIER,
    ];
    let mut random = random(1);
    for choice in 0..1 << optional.len() {
        let chosen = optional.iter().enumerate().filter(|(bit, _)| choice >> bit & 1 != 0);
        let event = Event {
            fields: TID | STACK | chosen.map(|(_, field)| field).sum::<u64>(),
            read_format: random(32),
            branch_type: 9 | random(2) << 17,
            flags: [&[18][..], &[]][random(2) as usize],
            ..CYCLES
        };
        let order = [ByteOrder::Little, ByteOrder::Big][random(2) as usize];
        let bytes =
            Builder::new(order, &[event]).map_app().sample(0, &stack).sample(0, &stack).pipe();
        let options = Options { threads: 1, ..options(Mode::Branches) };
        let (recording, _) = read_stream(&bytes, &binary(), &options).unwrap();
        assert_eq!(recording.traces, expected.into_iter().collect(), "{:#x}", event.fields);
        assert_eq!((recording.samples, recording.samples_inside), (2, 2));
        assert!(recording.events.is_empty());
    }
}

#[test]
fn ids_tell_events_apart() {
    for (id, extra) in [(IDENTIFIER, CPU | ADDR | CALLCHAIN), (EVENT_ID, PERIOD | RAW)] {
        let events = [
            Event { fields: CYCLES.fields | id, name: Some("cpu/event=1/u"), ..CYCLES },
            Event { fields: CYCLES.fields | id | extra, source: 1, ..CYCLES },
            Event { fields: CYCLES.fields | id, name: Some("unused"), ..CYCLES },
        ];
        let mut builder = Builder::new(ByteOrder::Little, &[&events[..], &events[..1]].concat());
        let stack = [jump(BASE + 0x700, BASE + 0x710)];
        builder.at(10, 200).sample(BASE + 0x700, &stack).event = 1;
        builder.at(10, 150).map_app().sample(BASE + 0x710, &stack);
        for bytes in [builder.file(), builder.pipe()] {
            let (recording, _) = read(&bytes, Mode::Branches).unwrap();
            assert_eq!(recording.traces[&trace(0x1700, 0x1710, None)].count, 2);
            let (recording, _) = read(&bytes, Mode::Addresses).unwrap();
            assert_eq!(addresses(&recording), [(0x1700, 1), (0x1710, 1)]);
            assert_eq!(Vec::from_iter(recording.events), ["cpu-clock:u:", "cpu/event=1/u:"]);
        }
        builder.event = 3;
        let data = builder.hit(BASE + 0x700).data.clone();
        let mut fewer = Builder::new(ByteOrder::Little, &events);
        fewer.data = data;
        let (_, warnings) = read(&fewer.file(), Mode::Addresses).unwrap();
        assert_eq!(warnings, [Warning::UnknownEvents { count: 1 }]);
    }
    let events = [CYCLES, Event { fields: CYCLES.fields | CPU, ..CYCLES }];
    let bytes = Builder::new(ByteOrder::Little, &events).map_app().file();
    assert!(matches!(read(&bytes, Mode::Branches), Err(Error::Corrupt { .. })));
}

#[test]
fn names_are_derived_from_attrs() {
    for (source, config, flags, name) in [
        (0, 0, &[5, 6][..], "cycles:u:"),
        (0, 1, &[20], "instructions:"),
        (0, 0, &[5, 6, 16, 20], "cycles:uppH:"),
        (4, 0x20c4, &[4, 6], "r20c4:k:"),
    ] {
        let event = Event { source, config, flags, ..CYCLES };
        let bytes = Builder::new(ByteOrder::Little, &[event]).map_app().hit(BASE + 0x700).file();
        assert_eq!(Vec::from_iter(read(&bytes, Mode::Addresses).unwrap().0.events), [name]);
    }
}

#[test]
fn interrupts_are_dropped_on_request() {
    let stack = [
        jump(BASE + 0x720, BASE + 0x730),
        jump(KERNEL, BASE + 0x718),
        jump(BASE + 0x718, KERNEL),
        jump(BASE + 0x700, BASE + 0x710),
    ];
    let bytes = Builder::plain().map_app().sample(0, &stack).file();
    for (highest_address, count, end) in [(u64::MAX >> 1, 2, 0x1720), (u64::MAX, 4, 0x1718)] {
        let options = Options { highest_address, ..options(Mode::Branches) };
        let traces = read_file(&bytes, &binary(), &options).unwrap().0.traces;
        assert_eq!(traces.len(), count);
        assert!(traces.contains_key(&trace(0x1700, 0x1710, Some(end))));
    }
}

#[test]
fn the_skylake_workaround_starts_at_the_first_full_stack() {
    let stack: Vec<_> = (0..32).map(|n| jump(BASE + 0x700 + n, BASE + 0x800)).collect();
    let mut builder = Builder::plain();
    builder.map_app().sample(0, &stack[..1]).sample(0, &stack).sample(0, &stack[..3]);
    let options = Options { skip_newest_of_32: true, ..options(Mode::Branches) };
    let traces = read_file(&builder.file(), &binary(), &options).unwrap().0.traces;
    assert_eq!(traces[&trace(0x1700, 0x1800, None)].count, 1);
    assert_eq!(traces[&trace(0x1702, 0x1800, None)].count, 2);
    assert_eq!(traces.len(), 31);
}

#[test]
fn a_limit_keeps_the_first_samples() {
    let bytes = Builder::plain().map_app().hit(1).hit(BASE + 0x700).hit(BASE + 0x710).file();
    let options = Options { max_samples: Some(2), ..options(Mode::Addresses) };
    let (recording, _) = read_file(&bytes, &binary(), &options).unwrap();
    assert_eq!(addresses(&recording), [(0x1700, 1)]);
    assert_eq!((recording.samples, recording.samples_inside), (2, 1));
}

#[test]
fn recordings_without_usable_stacks_are_told_apart() {
    let with = |event| {
        let mut builder = Builder::new(ByteOrder::Little, &[event]);
        builder.map_app().sample(BASE + 0x700, &[jump(BASE + 0x700, BASE + 0x710)]).file()
    };
    let plain = with(Event { fields: IP | TID, ..CYCLES });
    let empty = Builder::plain().map_app().hit(BASE + 0x700).file();
    for bytes in [plain, empty] {
        let error = read(&bytes, Mode::Branches).unwrap_err();
        assert!(matches!(error, Error::NoBranchStacks) && error.hint().unwrap().contains("-j any"));
    }
    let calls = with(Event { branch_type: 1 << 11, ..CYCLES });
    assert!(matches!(read(&calls, Mode::Branches), Err(Error::CallStacks)));
    assert_eq!(addresses(&read(&calls, Mode::Addresses).unwrap().0), [(0x1700, 1)]);
    let filtered = with(Event { branch_type: 1 << 4, ..CYCLES });
    assert_eq!(read(&filtered, Mode::Branches).unwrap().1, [Warning::FilteredBranches]);
    let decoded_trace = with(Event { branch_type: 1 << 17, ..CYCLES });
    assert_eq!(read(&decoded_trace, Mode::Branches).unwrap().1, []);
    let anonymous = with(Event { fields: IP | STACK, ..CYCLES });
    assert!(matches!(read(&anonymous, Mode::Branches), Err(Error::Unsupported(_))));

    for (number, name) in [(1, "Intel PT"), (4, "Arm SPE")] {
        let bytes = Builder::plain().record(70, 0, &[number, 0, 0, 0, 0, 0, 0, 0]).map_app().file();
        for mode in [Mode::Branches, Mode::Addresses] {
            assert!(read(&bytes, mode).unwrap_err().to_string().contains(name));
        }
    }
}

#[test]
fn a_sink_gets_branches_and_call_chains() {
    type Seen = (Option<Address>, Vec<(u64, u64)>, Vec<Option<Address>>);
    struct Collector(Vec<Seen>);
    impl pgokit_perf::Sink for Collector {
        fn add(&mut self, samples: &pgokit_perf::Samples) {
            self.0.extend(samples.iter().map(|sample| {
                let branches = sample.branches().map(|it| (it.from, it.to)).collect();
                let chain = sample.call_chain().map(|frame| sample.locate(frame)).collect();
                (sample.locate(sample.address()), branches, chain)
            }));
        }
    }

    let event = Event { fields: CYCLES.fields | CALLCHAIN | RAW, ..CYCLES };
    let mut builder = Builder::new(ByteOrder::Big, &[event]);
    builder.map_app().sample(BASE + 0x700, &[jump(u64::MAX, BASE), jump(BASE, BASE + 0x700)]);
    for (mode, call_chains) in
        [(Mode::Branches, true), (Mode::Branches, false), (Mode::Addresses, true)]
    {
        let mut input = Stream::from_reader(io::Cursor::new(builder.pipe())).unwrap();
        let options = Options { call_chains, threads: 1, ..options(mode) };
        let (sinks, _) =
            pgokit_perf::read(&mut input, &binary(), &options, || Collector(Vec::new())).unwrap();
        let here = Some(Address(0x1700));
        let branches = Vec::from_iter((mode == Mode::Branches).then_some((BASE, BASE + 0x700)));
        let chain = if call_chains { vec![here, None] } else { vec![] };
        assert_eq!(sinks[0].0, [(here, branches, chain)]);
    }
}
