//! Seeded text profiles, over so few names and places that any two overlap.

use std::fmt::Write;

use super::Random;

#[derive(Clone, Copy, Debug)]
pub struct Kind {
    pub contexts: bool,
    pub probes: bool,
}

pub const KINDS: [Kind; 4] = [
    Kind { contexts: false, probes: false },
    Kind { contexts: false, probes: true },
    Kind { contexts: true, probes: false },
    Kind { contexts: true, probes: true },
];

struct Writer<'a> {
    random: &'a mut Random,
    kind: Kind,
    names: usize,
    text: String,
}

/// Lines are in no order, and some repeat.
pub fn profile(random: &mut Random, kind: Kind, names: usize) -> String {
    let mut writer = Writer { random, kind, names, text: String::new() };
    let mut headings = Vec::new();
    for _ in 0..1 + writer.random.below(3 * names) {
        let id = writer.random.below(names);
        let mut heading = name(id);
        if kind.contexts {
            for _ in 0..writer.random.below(4) {
                let caller = name(writer.random.below(names.min(3)));
                heading =
                    format!("{caller}:{} @ {heading}", writer.random.pick(&["1", "2", "2.1"]));
            }
            heading = format!("[{heading}]");
        }
        if !headings.contains(&heading) {
            let (total, head) = (writer.count(), writer.count());
            writeln!(writer.text, "{heading}:{total}:{head}").unwrap();
            writer.body(id, 1);
            headings.push(heading);
        }
    }
    writer.text
}

fn name(id: usize) -> String {
    match id {
        4 => "local.__uniq.1234".to_owned(),
        _ => format!("{}{id}", ["f", "_Z3g", "F"][id % 3]),
    }
}

impl Writer<'_> {
    fn count(&mut self) -> usize {
        let bound = self.random.pick(&[2, 10, 1000, 1 << 24]);
        self.random.below(bound)
    }

    fn place(&mut self) -> &'static str {
        self.random.pick(&[
            "0",
            "1",
            "2",
            "2.1",
            "3.256",
            "3.16385",
            "3.4294967295",
            "200",
            "65535",
        ])
    }

    fn body(&mut self, id: usize, depth: usize) {
        let indent = " ".repeat(depth);
        for _ in 0..self.random.below(6) {
            let mut line = format!("{indent}{}: {}", self.place(), self.count());
            let first = self.random.below(self.names);
            for target in (first..self.names).take(self.random.pick(&[0, 0, 1, 3])) {
                write!(line, " {}:{}", name(target), self.count()).unwrap();
            }
            writeln!(self.text, "{line}").unwrap();
        }
        for _ in 0..if self.kind.contexts {
            0
        } else {
            self.random.below(5usize.saturating_sub(depth).max(1))
        } {
            let callee = self.random.below(self.names);
            let (place, total) = (self.place(), self.count());
            writeln!(self.text, "{indent}{place}: {}:{total}", name(callee)).unwrap();
            self.body(callee, depth + 1);
        }
        if self.kind.probes {
            writeln!(self.text, "{indent}!CFGChecksum: {}", (id + 1) << 40).unwrap();
        }
        if self.kind.contexts && self.random.below(2) == 0 {
            writeln!(self.text, "{indent}!Attributes: 1").unwrap();
        }
    }
}
