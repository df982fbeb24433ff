//! Writing the formats that LLVM 22 writes, and GCC's, and saying what each of them loses.

mod binary;
mod extensible;
mod gcc;
mod text;

use crate::error::WriteError;
use crate::gcc::GccVersion;
use crate::model::{Function, Profile};
use crate::names::{Name, NameId};
use crate::warning::Warning;

/// What to write.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum OutputFormat {
    /// Indented text.
    Text,
    /// LLVM's first binary format, which holds neither contexts nor pseudo-probes.
    Binary,
    /// Its format of sections.
    #[default]
    Extensible,
    /// GCC's format, which holds only lines, calls and inlined calls.
    Gcc(GccVersion),
}

/// How to write. Only the extensible format has a use for most of these.
#[derive(Clone, Copy, Debug, Default)]
pub struct WriteOptions {
    /// The format.
    pub format: OutputFormat,
    /// Write hashes in place of names.
    pub md5: bool,
    /// Compress every section.
    pub compress: bool,
    /// Mark the profile as partial.
    pub partial: bool,
    /// Set apart the functions without inlined calls. Text marks them.
    pub split: bool,
    /// Write the counts of vtables, which LLVM reads from release 22.
    pub vtables: bool,
    /// Leave out the coldest functions until the file has no more bytes than this.
    pub size_limit: Option<u64>,
}

impl Profile {
    /// The bytes of a file that holds the profile.
    pub fn encode(
        &self,
        mut options: WriteOptions,
        warn: &mut dyn FnMut(Warning),
    ) -> Result<Vec<u8>, WriteError> {
        self.check(&options)?;
        let is_extensible = options.format == OutputFormat::Extensible;
        options.vtables = options.format == OutputFormat::Text || options.vtables && is_extensible;
        let used = self.used_names(&self.functions, options.vtables);
        if let OutputFormat::Gcc(version) = options.format {
            gcc::check(self, &used)?;
            if version.cuts_names()
                && let Some(whole) = gcc::without_clones(self, &used)
            {
                return whole.encode(options, warn);
            }
        }
        let names = || used.iter().map(|&id| self.names.get(id));
        if names().any(|name| matches!(name, Name::Hash(_))) && !(is_extensible && options.md5) {
            warn(if is_extensible { Warning::HashesKept } else { Warning::HashesAsText });
            options.md5 = true;
        }
        if options.format == OutputFormat::Text {
            text::check_names(self, &used)?;
        }
        self.losses(&options).for_each(&mut *warn);
        let has_unique_suffix = !options.md5 && names().any(extensible::has_unique_suffix);

        let (total, mut count) = (self.functions.len(), self.functions.len());
        loop {
            let functions = &self.functions[..count];
            let bytes = match options.format {
                OutputFormat::Text => text::encode(self, functions, options.split),
                OutputFormat::Binary => binary::encode(self, functions),
                OutputFormat::Gcc(version) => gcc::encode(self, functions, version),
                OutputFormat::Extensible => {
                    extensible::encode(self, functions, &options, has_unique_suffix)?
                }
            };
            let Some(limit) = options.size_limit.filter(|&limit| bytes.len() as u64 > limit) else {
                if count < total {
                    warn(Warning::Pruned { removed: total - count, total });
                }
                return Ok(bytes);
            };
            // LLVM's guess, which is a square because cold functions are small. It can drop to none
            // where the hottest function would fit.
            let share = limit as f64 / bytes.len() as f64;
            if count <= 1 {
                return Err(WriteError::TooLarge(limit));
            }
            count = ((count as f64 * share * share).round() as usize).clamp(1, count - 1);
        }
    }

    fn check(&self, options: &WriteOptions) -> Result<(), WriteError> {
        match options.format {
            OutputFormat::Binary if self.traits.contexts => {
                Err(WriteError::NeedsExtensible("calling contexts"))
            }
            OutputFormat::Binary if self.traits.probes => {
                Err(WriteError::NeedsExtensible("pseudo-probes"))
            }
            OutputFormat::Extensible if options.split && self.traits.contexts => {
                Err(WriteError::SplitContexts)
            }
            _ => Ok(()),
        }
    }

    fn losses(&self, options: &WriteOptions) -> impl Iterator<Item = Warning> {
        let is_plain = options.format != OutputFormat::Extensible;
        let mut loses_vtables = false;
        for Function { samples, .. } in &self.functions {
            samples.walk(&mut |samples| {
                loses_vtables |= !options.vtables && !samples.vtables.is_empty();
            });
        }
        let is_for_gcc = matches!(options.format, OutputFormat::Gcc(_));
        let keeps_origins = matches!(options.format, OutputFormat::Gcc(it) if it.has_origins());
        let losses = [
            (!keeps_origins && !self.origins.is_empty(), Warning::OriginsLost),
            (is_plain && !self.symbols.is_empty(), Warning::SymbolsLost),
            (loses_vtables, Warning::VtablesLost),
            (self.traits.partial && (is_plain || !options.partial), Warning::PartialLost),
            (
                is_plain && self.traits.flow_sensitive,
                Warning::TraitLost("its discriminators are flow-sensitive"),
            ),
            (
                (is_for_gcc || options.format == OutputFormat::Binary) && self.traits.preinlined,
                Warning::TraitLost("inlining has been decided"),
            ),
        ];
        losses.into_iter().filter_map(|(applies, warning)| applies.then_some(warning))
    }

    /// The names that `functions` refer to, in order.
    fn used_names(&self, functions: &[Function], with_vtables: bool) -> Vec<NameId> {
        let mut is_used = vec![false; self.names.ids().len()];
        let mut mark = |id: NameId| is_used[id.index()] = true;
        for Function { context, samples } in functions {
            context.iter().for_each(|frame| mark(frame.name));
            samples.walk(&mut |samples| {
                let vtables = if with_vtables { &samples.vtables[..] } else { &[] };
                samples.calls.iter().chain(vtables).for_each(|target| mark(target.name));
                samples.inlined.iter().for_each(|call| mark(call.name));
            });
        }
        self.names.ids().filter(|id| is_used[id.index()]).collect()
    }
}
