//! Sample profiles. They count lines from each function's first, or pseudo-probes, and name no file.

mod origins;
mod probes;

use std::collections::BTreeMap;

use pgokit_base::diagnostic::Boxed;
use pgokit_binary::Binary;
use pgokit_sampleprof::{self as llvm, Attributes, Inlined, NameId, Profile, Samples};

use self::origins::Origins;
use crate::builder::Builder;
use crate::code::Code;
use crate::draft::{Draft, Instance, total};
use crate::{Accuracy, Annotation, Call, Frame, Function, Options, Place, Symbol, Target, Unit};

/// For each function that is asked for, so many of the hottest may be searched for its inlined copies.
const HOSTS: usize = 4;

impl Annotation {
    /// Places a sample profile by the debug information of the binary that was sampled.
    pub fn of_samples(profile: &Profile, binary: &Binary, options: Options) -> Result<Self, Boxed> {
        let mut code = Code::read(binary)?;
        let mut builder = Builder::new(Accuracy::Samples, Unit::Samples, options);
        builder.annotation.stacks.has_callers =
            profile.functions.iter().any(|it| it.context.len() > 1);
        let mut by_name = BTreeMap::<NameId, Vec<&llvm::Function>>::new();
        profile.functions.iter().for_each(|it| by_name.entry(it.name()).or_default().push(it));
        let ranked = || {
            by_name.iter().map(|(&name, contexts)| {
                let count = contexts.iter().map(|it| count_of(&it.samples)).sum();
                ((name, contexts), profile.names.get(name).bytes(), count)
            })
        };
        let chosen = options.choose(ranked());

        let mut origins = Origins::new(profile, &code)?;
        let mut needed = Vec::new();
        for context in chosen.iter().flat_map(|it| it.1) {
            needed.extend(context.context.iter().map(|frame| frame.name));
            context.samples.walk(&mut |it| needed.extend(it.inlined.iter().map(|call| call.name)));
        }
        // A function that was always inlined is described only where it was.
        let limit = options.limit.saturating_mul(HOSTS);
        let hosts = Options { limit, with_cold: true, ..Options::default() }.choose(ranked());
        origins.find(needed, hosts.iter().map(|it| it.0), &mut code, &mut builder)?;
        builder.annotation.unhashed = origins.unhashed();

        for (name, contexts) in chosen {
            let draft = origins.choose(name, &contexts[0].samples).map(|own| {
                let mut placer = Placer { profile, origins: &origins, draft: Draft::default() };
                contexts.iter().for_each(|context| placer.add_context(context, own, &mut builder));
                let entries = total(contexts.iter().map(|it| profile.entries(&it.samples)));
                placer.draft.function = Function {
                    symbol: placer.symbol(name),
                    accuracy: Accuracy::Samples,
                    entries: Some(entries),
                    ..Function::default()
                };
                placer.draft
            });
            builder.add(draft, contexts.iter().any(|it| count_of(&it.samples) > 0));
        }
        code.finish(builder, origins.failure())
    }
}

/// The inlined calls whose samples are not also in the callee's own entry.
fn counted_calls(samples: &Samples) -> impl Iterator<Item = &Inlined> {
    samples.inlined.iter().filter(|it| !it.samples.attributes.has(Attributes::DUPLICATED_INTO_BASE))
}

fn count_of(samples: &Samples) -> u128 {
    let own = samples.lines.iter().map(|line| u128::from(line.count));
    own.chain(counted_calls(samples).map(|call| count_of(&call.samples))).sum()
}

struct Placer<'a> {
    profile: &'a Profile,
    origins: &'a Origins<'a>,
    draft: Draft,
}

impl Placer<'_> {
    fn symbol(&self, name: NameId) -> Symbol {
        self.profile.names.get(name).bytes()[..].into()
    }

    fn add_context(
        &mut self,
        function: &llvm::Function,
        own: &origins::Origin,
        builder: &mut Builder,
    ) {
        let mut context = None;
        let callers = &function.context[..function.context.len() - 1];
        for frame in callers.iter().filter(|_| count_of(&function.samples) > 0) {
            if builder.adds_stacks {
                let origin = self.origins.choose(frame.name, &Samples::default());
                let at = origin.and_then(|it| it.lines(frame.at).first().copied());
                let symbol = self.symbol(frame.name);
                context =
                    Some(builder.frame(Frame { parent: context, symbol, at, ..Frame::default() }));
            }
        }
        let instance =
            Instance { context, symbol: self.symbol(function.name()), ..Instance::default() };
        self.add(instance, Some(own), &function.samples);
    }

    fn add(&mut self, instance: Instance, origin: Option<&origins::Origin>, samples: &Samples) {
        let index = self.draft.instances.len();
        let (start, entries) = (origin.map(|it| it.start), Some(self.profile.entries(samples)));
        self.draft.instances.push(Instance { start, entries, ..instance });
        let lines = |at| origin.map(|origin| origin.lines(at)).unwrap_or_default();
        let first = |at| -> Option<Place> { lines(at).first().copied() };
        for line in &samples.lines {
            let lines = lines(line.at);
            if lines.is_empty() {
                self.draft.count(index, None, line.count, line.count);
            }
            // A probe counts a whole block, whose lines share its weight.
            let size = lines.len() as u64;
            for (nth, at) in (0..).zip(lines) {
                let weight = line.count / size + u64::from(nth < line.count % size);
                self.draft.count(index, Some(at), line.count, weight);
            }
        }
        // An indirect call may have been inlined for some of its targets, and not for others.
        let mut sites = BTreeMap::<_, (Vec<Target>, usize)>::new();
        let target = |name, count| Target { symbol: self.symbol(name), count };
        for call in &samples.calls {
            sites.entry(call.at).or_default().0.push(target(call.name, call.count));
        }
        for call in &samples.inlined {
            let (targets, inlined) = sites.entry(call.at).or_default();
            targets.push(target(call.name, self.profile.entries(&call.samples)));
            *inlined += 1;
        }
        for (site, (targets, inlined)) in sites {
            let vtables = samples.vtables_at(site).iter();
            let receivers =
                vtables.map(|it| Target { symbol: self.symbol(it.name), count: it.count });
            let call = Call {
                count: total(targets.iter().map(|target| target.count)),
                is_indirect: receivers.len() > 0
                    || targets.iter().any(|it| it.symbol != targets[0].symbol),
                receivers: receivers.collect(),
                targets,
                ..Call::default()
            };
            if inlined > 0 {
                self.draft.count(index, first(site), call.count, 0);
            }
            if call.is_indirect || call.targets.len() > inlined {
                self.draft.calls.extend(first(site).map(|at| (index, at, call)));
            }
        }
        for call in counted_calls(samples) {
            let (at, symbol) = (first(call.at), self.symbol(call.name));
            let callee = Instance { caller: Some((index, at)), symbol, ..Instance::default() };
            self.add(callee, self.origins.choose(call.name, &call.samples), &call.samples);
        }
    }
}
