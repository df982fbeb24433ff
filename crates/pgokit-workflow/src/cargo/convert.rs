//! Turns the bitcode that rustc emitted into sampled machine code.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use pgokit_base::output;
use pgokit_base::phase::Phase;
use pgokit_instrument::{Earlier, Job, Llvm, OptLevel, Output, Sampling, Tuning};
use serde::{Deserialize, Serialize};

use super::archive::{self, Contents, Member, UNIT_SUFFIX};
use super::crate_store::CrateStore;
use super::rustc_args::RustcArgs;
use super::shims::{Sampler, Settings};
use super::workers::Workers;
use super::{Error, flags, shapes};

/// The flags of one crate that matter after rustc has ended, and that its bitcode does not record.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Recipe {
    opt_level: String,
    no_vectorize_loops: bool,
    no_vectorize_slp: bool,
    atomic: bool,
    /// The options for LLVM that the user's flags come to.
    #[serde(default)]
    pub(super) llvm_options: Vec<String>,
    /// Whether its debug information is there only for the shapes' sake.
    added_lines: bool,
    /// rustc leaves thin LTO to the linker when it emits bitcode, so all crates are optimised as
    /// one module here. It still does fat LTO itself.
    pub(super) thin_lto: bool,
}

impl Recipe {
    pub(super) fn of(settings: &Settings, args: &RustcArgs) -> Self {
        Self {
            opt_level: args.last("-Copt-level").unwrap_or("0").to_owned(),
            no_vectorize_loops: args.is_on("-Cno-vectorize-loops"),
            no_vectorize_slp: args.is_on("-Cno-vectorize-slp"),
            atomic: args.has_llvm_option(flags::ATOMIC_UPDATES),
            llvm_options: llvm_options(args),
            added_lines: shapes::added_lines(settings, args).is_some(),
            thin_lto: args.last("-Clto") == Some("thin"),
        }
    }

    /// What rustc would have chosen.
    fn tuning(&self) -> Tuning {
        let level = match self.opt_level.as_str() {
            "1" => OptLevel::O1,
            "2" => OptLevel::O2,
            "3" => OptLevel::O3,
            "s" => OptLevel::Os,
            "z" => OptLevel::Oz,
            _ => OptLevel::O0,
        };
        Tuning {
            level,
            vectorize_loops: matches!(level, OptLevel::O2 | OptLevel::O3)
                && !self.no_vectorize_loops,
            vectorize_slp: level == OptLevel::O3 && !self.no_vectorize_slp,
            unroll_loops: !matches!(level, OptLevel::Os | OptLevel::Oz),
        }
    }
}

/// Those of `-Cllvm-args`, and LLVM's way to say `-Cremark`.
fn llvm_options(args: &RustcArgs) -> Vec<String> {
    let words = |name| args.all(name).flat_map(str::split_whitespace);
    let mut options = Vec::from_iter(words("-Cllvm-args").map(String::from));
    let passes =
        Vec::from_iter(words("-Cremark").map(|pass| if pass == "all" { ".*" } else { pass }));
    if !passes.is_empty() {
        let option = |kind| format!("-pass-remarks{kind}=^({})$", passes.join("|"));
        options.extend(["", "-missed", "-analysis"].map(option));
    }
    options
}

pub(super) struct Converter {
    llvm: Llvm,
    sampling: Sampling,
    earlier: Earlier,
    /// What LLVM has said, a message on each line.
    messages: Mutex<String>,
}

impl Converter {
    /// LLVM has one set of options for the process. They are those of `last`, the crate that is
    /// being linked, since Cargo gives every crate the same rustflags.
    pub(super) fn new(sampler: &Sampler, last: &Recipe) -> Result<Self, Error> {
        let path = &sampler.library;
        let mut llvm =
            Llvm::load(path).map_err(|cause| Error::Transform { path: path.clone(), cause })?;
        let own = sampler.sampling.llvm_options().iter().copied();
        llvm.set_options(own.chain(last.llvm_options.iter().map(String::as_str)));
        Ok(Self {
            llvm,
            sampling: sampler.sampling,
            earlier: sampler.earlier.clone(),
            messages: Mutex::default(),
        })
    }

    pub(super) fn into_messages(self) -> String {
        self.messages.into_inner().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn job(&self, recipe: &Recipe) -> Job {
        Job {
            sampling: self.sampling,
            atomic: recipe.atomic,
            tuning: recipe.tuning(),
            strip_debug_info: recipe.added_lines,
            output: Output::Object,
        }
    }

    /// One object from several codegen units. Joining them first restores the inlining between
    /// units that rustc's local ThinLTO would have done. `path` names them in errors.
    pub(super) fn object(
        &self,
        path: &Path,
        units: &[&[u8]],
        recipe: &Recipe,
    ) -> Result<Vec<u8>, Error> {
        let _phase = Phase::start(format_args!("sampling {}", path.display()));
        let transformed =
            pgokit_instrument::transform(&self.llvm, units, &self.job(recipe), &self.earlier)
                .map_err(|cause| Error::Transform { path: path.to_owned(), cause })?;
        let lines = transformed.messages.iter().map(|message| format!("{message}\n"));
        self.messages.lock().unwrap_or_else(PoisonError::into_inner).extend(lines);
        Ok(transformed.bytes)
    }

    /// The rlib at `path`, whose content is `bytes`, with one object in place of its bitcode.
    pub(super) fn rlib(
        &self,
        path: &Path,
        bytes: &[u8],
        recipe: &Recipe,
    ) -> Result<Vec<u8>, Error> {
        let Contents { bitcode, native } = Contents::parse(path, bytes)?;
        let units: Vec<_> = bitcode.iter().map(|unit| unit.data).collect();
        let object = self.object(path, &units, recipe)?;
        let name = object_name(bitcode.first().map_or("", Member::crate_stem));
        Ok(archive::build([Member { name, data: &object }].into_iter().chain(native)))
    }

    /// Converts a static library in place. It holds the units of many crates, whose stores are in
    /// `folders`.
    pub(super) fn static_library(
        &self,
        path: &Path,
        recipe: &Recipe,
        folders: &[PathBuf],
        workers: &Workers,
    ) -> Result<(), Error> {
        let bytes = fs::read(path).map_err(Error::file(path))?;
        let Contents { bitcode, native } = Contents::parse(path, &bytes)?;
        let mut crates = BTreeMap::<_, Vec<_>>::new();
        for unit in &bitcode {
            let stem = if recipe.thin_lto { archive::LTO_STEM } else { unit.crate_stem() };
            crates.entry(stem).or_default().push(unit.data);
        }
        let crates: Vec<_> = crates.into_iter().collect();
        let objects = workers.map(&crates, |(stem, units)| {
            let store =
                folders.iter().find_map(|folder| CrateStore::open(folder, stem).transpose());
            let store = store.transpose()?;
            self.object(path, units, store.as_ref().map_or(recipe, |store| &store.recipe))
        })?;
        let converted = (crates.iter().zip(&objects))
            .map(|((stem, _), object)| Member { name: object_name(stem), data: object });
        let archive = archive::build(converted.chain(native));
        output::write(path, |out| out.write_all(&archive)).map_err(Error::file(path))
    }
}

fn object_name(stem: &str) -> String {
    format!("{stem}.sampled{UNIT_SUFFIX}")
}
