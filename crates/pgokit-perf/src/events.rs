//! The recorded events: their names, and which of them a record belongs to.

use foldhash::HashMap;
use pgokit_base::bytes::{ByteOrder, Cursor, ShortRead};

use crate::Error;
use crate::format::{bit_field, until_nul};
use crate::layout::{Layout, Stacks};

const MAX_EVENTS: usize = 1 << 16;

const HARDWARE_NAMES: [&str; 10] = [
    "cycles",
    "instructions",
    "cache-references",
    "cache-misses",
    "branches",
    "branch-misses",
    "bus-cycles",
    "stalled-cycles-frontend",
    "stalled-cycles-backend",
    "ref-cycles",
];

const SOFTWARE_NAMES: [&str; 10] = [
    "cpu-clock",
    "task-clock",
    "page-faults",
    "context-switches",
    "cpu-migrations",
    "minor-faults",
    "major-faults",
    "alignment-faults",
    "emulation-faults",
    "dummy",
];

#[derive(Clone)]
pub(crate) struct Event {
    pub(crate) layout: Layout,
    name: String,
    /// Whether it has a sample in a process that maps the binary.
    pub(crate) used: bool,
}

impl Event {
    /// Reads a `perf_event_attr`.
    fn parse(mut attr: Cursor) -> Result<Self, ShortRead> {
        let (source, _size, config, _period) = (attr.u32()?, attr.u32()?, attr.u64()?, attr.u64()?);
        let (sample_type, read_format, flags) = (attr.u64()?, attr.u64()?, attr.u64()?);
        // The oldest attrs end before this field.
        let branch_type = attr.take(24).and_then(|_| attr.u64()).unwrap_or(0);
        let has_trailer = bit_field(attr.order(), flags, 18, 1) != 0;
        Ok(Self {
            layout: Layout::new(sample_type, read_format, branch_type, has_trailer),
            name: base_name(source, config) + &modifiers(attr.order(), flags),
            used: false,
        })
    }
}

fn base_name(source: u32, config: u64) -> String {
    // On hybrid processors the upper half says which kind of core counts the event.
    let known = |names: &[&str]| names.get(config as u32 as usize).map(|&name| name.to_owned());
    let name = match source {
        0 => known(&HARDWARE_NAMES),
        1 => known(&SOFTWARE_NAMES),
        4 => Some(format!("r{config:x}")),
        _ => None,
    };
    name.unwrap_or_else(|| format!("{source}/config={config:#x}/"))
}

/// The suffix that perf shows for an attr's flags, such as `:upp`.
fn modifiers(order: ByteOrder, flags: u64) -> String {
    let excluded = |bit| bit_field(order, flags, bit, 1) != 0;
    let included = |letters: &[(u32, char)]| -> String {
        letters.iter().filter(|(bit, _)| !excluded(*bit)).map(|(_, letter)| letter).collect()
    };
    let mut letters = included(&[(5, 'k'), (4, 'u'), (6, 'h')]);
    if letters.len() == 3 {
        letters.clear();
    }
    letters += &"p".repeat(bit_field(order, flags, 15, 2) as usize);
    if excluded(19) || excluded(20) != letters.is_empty() {
        letters += &included(&[(19, 'H'), (20, 'G')]);
    }
    if letters.is_empty() { letters } else { format!(":{letters}") }
}

#[derive(Clone, Default)]
pub(crate) struct Events {
    pub(crate) list: Vec<Event>,
    by_id: HashMap<u64, usize>,
    /// Where samples have their event's id, if there are several events.
    id_in_sample: Option<u64>,
    /// Whether some records lack a time, so that only their place in the file orders them.
    pub(crate) untimed: bool,
}

impl Events {
    /// Adds an event, given its attr and ids, which were found at `offset`.
    pub(crate) fn add(
        &mut self,
        attr: &[u8],
        ids: &[u8],
        order: ByteOrder,
        offset: u64,
    ) -> Result<(), Error> {
        let event = Event::parse(Cursor::new(attr, order))
            .map_err(|short| Error::short(offset, "event", short))?;
        if self.list.len() == MAX_EVENTS {
            return Err(Error::corrupt(offset, format!("more than {MAX_EVENTS} events")));
        }
        if let Some(first) = self.list.first() {
            self.id_in_sample = first.layout.id_in_sample();
            if event.layout.id_in_sample() != self.id_in_sample
                || (self.id_in_sample.is_none() && event.layout != first.layout)
            {
                return Err(Error::corrupt(offset, "events whose samples cannot be told apart"));
            }
        }
        let index = self.list.len();
        self.by_id.extend(ids.as_chunks().0.iter().map(|&id| (order.u64(id), index)));
        self.untimed |= !event.layout.is_timed();
        self.list.push(event);
        Ok(())
    }

    /// Takes names from an `EVENT_DESC` feature.
    pub(crate) fn describe(&mut self, mut feature: Cursor) -> Result<(), ShortRead> {
        let (count, attr_size) = (feature.u32()?, feature.u32()?);
        for position in 0..count as usize {
            feature.take(attr_size.into())?;
            let (id_count, name_size) = (feature.u32()?, feature.u32()?);
            let name = feature.take(name_size.into())?;
            let id = feature.u64s(id_count.into())?.next();
            self.rename(id.map_or(Some(position), |id| self.by_id.get(&id).copied()), name);
        }
        Ok(())
    }

    /// Takes a name from an `EVENT_UPDATE` record, if it has one.
    pub(crate) fn update(&mut self, mut record: Cursor) -> Result<(), ShortRead> {
        const NAME: u64 = 2;
        if let (NAME, id) = (record.u64()?, record.u64()?) {
            self.rename(self.by_id.get(&id).copied(), record.rest());
        }
        Ok(())
    }

    fn rename(&mut self, index: Option<usize>, name: &[u8]) {
        if let Some(event) = index.and_then(|index| self.list.get_mut(index))
            && let name @ [_, ..] = until_nul(name)
        {
            // Text formats separate names with spaces, and end a list with a newline.
            let separates = |letter: char| letter.is_whitespace() || letter.is_control();
            event.name = String::from_utf8_lossy(name).replace(separates, "_");
        }
    }

    /// The index of a sample's event, unless that was never declared.
    #[inline]
    pub(crate) fn of_sample(&self, sample: &Cursor) -> Result<Option<usize>, ShortRead> {
        let Some(distance) = self.id_in_sample else {
            return Ok((!self.list.is_empty()).then_some(0));
        };
        let mut sample = sample.clone();
        sample.take(distance)?;
        let id = sample.u64()?;
        Ok(self.by_id.get(&id).copied().or((id == 0).then_some(0)))
    }

    /// The time of a record that is not a sample, or 0.
    pub(crate) fn time_of(&self, record: &Cursor) -> Result<u64, ShortRead> {
        let Some(first) = self.list.first().filter(|_| !self.untimed) else { return Ok(0) };
        let from_end = |distance: u64| {
            let mut record = record.clone();
            let size = record.rest().len() as u64;
            record.take(size.checked_sub(distance).unwrap_or(distance))?;
            record.u64()
        };
        // perf makes up records for what ran before it started. They have the
        // first event's layout, and an id of 0.
        let id = first.layout.id_in_trailer().map(from_end).transpose()?;
        let event = id.and_then(|id| self.by_id.get(&id)).map_or(first, |&index| &self.list[index]);
        from_end(event.layout.time_in_trailer())
    }

    pub(crate) fn any_with(&self, stacks: Stacks) -> bool {
        self.list.iter().any(|event| event.layout.stacks() == stacks)
    }

    pub(crate) fn used_names(&self) -> impl Iterator<Item = String> {
        self.list.iter().filter(|event| event.used).map(|event| event.name.clone())
    }
}
