//! What a build gets besides the profile, and the flags that say so to each compiler.

use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::process::Command;

use super::project::Project;
use super::stage::{Kind, Stage};
use super::work::RAW;
use super::{Error, Optimizer, place};
use crate::instrumentation::Instrumentation;
use crate::process;
use crate::toolchain::Compilers;

/// A kind of link-time optimisation. GCC has one kind, which both stand for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Lto {
    Thin,
    Full,
}

/// The default changes nothing. The plain program is never built by a recipe.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Recipe {
    /// Another C compiler than the user's, written as in `CC`.
    pub compiler: Option<String>,
    /// Link-time optimisation.
    pub lto: Option<Lto>,
    /// rustc's codegen units.
    pub codegen_units: Option<u32>,
    /// Whether a second training counts in the inlined code.
    pub second_pass: bool,
    /// Whether virtual calls are promoted by comparing vtables.
    pub vtables: bool,
}

/// Which build flags are for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Pass {
    First,
    Second,
    Last,
}

/// The flags of a recipe for a C and C++ build.
#[derive(Default)]
pub(super) struct Flags {
    compilers: Option<Compilers>,
    first: Vec<String>,
    second: Vec<String>,
    last: Vec<String>,
}

const VTABLE_COUNTS: [&str; 4] = ["-Xclang", "-mllvm", "-Xclang", "-enable-vtable-value-profiling"];
/// Promotion needs the class hierarchy, which LLVM keeps only if told that it sees every class.
/// It would also devirtualise on that promise, which a plug-in breaks, so that is turned off.
const VTABLE_USE: &str = "-fwhole-program-vtables -fno-split-lto-unit \
    -Xclang -mllvm -Xclang -enable-vtable-profile-use -Xclang -mllvm -Xclang -disable-icp \
    -Wl,--lto-whole-program-visibility -Wl,-plugin-opt=-enable-vtable-profile-use \
    -Wl,-plugin-opt=-wholeprogramdevirt-skip=*";
/// Keeps machine code in each object, so that the build's static libraries still link anywhere.
const FAT_OBJECTS: &str = "-ffat-lto-objects";

impl Optimizer {
    /// Makes every later build but the plain one follow `recipe`.
    pub fn set_recipe(&mut self, recipe: &Recipe) -> Result<(), Error> {
        let only = |flag: &str, whom: &str| {
            Err(Error::new(format!("{flag} is only for {whom}"), "leave it out"))
        };
        match &mut self.project {
            Project::Prebuilt(_) if *recipe != Recipe::default() => {
                return Err(Error::new(
                    "a program that is not built takes no compiler options",
                    "leave them out, or pass --build",
                ));
            }
            Project::Prebuilt(_) => {}
            Project::Cargo(_) if recipe.compiler.is_some() => return only("--compiler", "--build"),
            Project::Cargo(_) if recipe.second_pass => return only("--second-pass", "clang"),
            Project::Cargo(_) if recipe.vtables => return only("--vtables", "clang"),
            Project::Cargo(project) => {
                let lto = recipe.lto.map(|lto| if lto == Lto::Thin { "thin" } else { "fat" });
                project.set_recipe(lto, recipe.codegen_units);
            }
            Project::Command(_) if recipe.codegen_units.is_some() => {
                return only("--codegen-units", "Cargo");
            }
            Project::Command(project) => {
                let named = recipe.compiler.as_deref().map(Compilers::named);
                let named = named.transpose().map_err(Error::of)?;
                let compilers = named.as_ref().unwrap_or(project.without_recipe());
                let scratch = self.work.empty_folder("probe")?;
                let flags = match compilers.is_gcc() {
                    true if recipe.second_pass => return only("--second-pass", "clang"),
                    true if recipe.vtables => return only("--vtables", "clang"),
                    true => gcc_flags(recipe),
                    false => clang_flags(recipe, &|flags| links(compilers, flags, &scratch))?,
                };
                self.flags = Flags { compilers: named, ..flags };
            }
        }
        self.begin_pass(Pass::First);
        Ok(())
    }

    pub(super) fn begin_pass(&mut self, pass: Pass) {
        let Project::Command(project) = &mut self.project else { return };
        let flags = match pass {
            Pass::First => &self.flags.first,
            Pass::Second => &self.flags.second,
            Pass::Last => &self.flags.last,
        };
        project
            .set_recipe(self.flags.compilers.clone(), flags.iter().map(OsString::from).collect());
    }

    /// Builds with the merged profile and with counters in the code as it is after inlining,
    /// trains that, and merges both passes.
    pub fn second_pass(&mut self, command: &str) -> Result<(), Error> {
        let folder = self.work.empty_folder("first-pass")?;
        let first = place::unique_copy(&self.existing_profile()?, &folder)?;
        let mut instrumentation = Instrumentation::new(None, false);
        instrumentation.first_pass = Some(first.clone());
        self.runner.step("starting the second pass");
        self.instrument(instrumentation)?;
        let trained = self.train(command);
        // On its own, this program would train only half of a profile.
        Stage::remove(&self.work, Kind::Instrumented)?;
        trained?;
        let beside = self.work.path(RAW).join("first-pass.profdata");
        fs::rename(&first, &beside).map_err(Error::file(&beside))?;
        self.merge(&[])
    }

    fn existing_profile(&self) -> Result<std::path::PathBuf, Error> {
        let merged = self.work.merged();
        let profile = super::share::read(&merged)?;
        match profile.functions_of_pass(true).next() {
            None => Ok(merged),
            Some(_) => Err(Error::new(
                "the merged profile has a second pass already",
                "train again first, or leave out that phase",
            )),
        }
    }
}

fn gcc_flags(recipe: &Recipe) -> Flags {
    let last = recipe.lto.map_or(Vec::new(), |_| vec!["-flto=auto".into(), FAT_OBJECTS.into()]);
    Flags { last, ..Flags::default() }
}

/// `links` says whether a small program can be built with some flags.
fn clang_flags(recipe: &Recipe, links: &dyn Fn(&[String]) -> bool) -> Result<Flags, Error> {
    let with = |flags: &[String], more: &[&str]| -> Vec<String> {
        flags.iter().cloned().chain(more.iter().map(|it| it.to_string())).collect()
    };
    let (mut first, mut second) = (Vec::new(), Vec::new());
    if let Some(lto) = recipe.lto {
        let lto = [format!("-flto={}", if lto == Lto::Thin { "thin" } else { "full" })];
        let linkers = [with(&lto, &["-fuse-ld=lld"]), lto.to_vec()];
        second = linkers.into_iter().find(|flags| links(flags)).ok_or_else(|| {
            Error::new(
                "this clang has no linker that can do LTO",
                "install the lld of its release, as in: apt install lld-22",
            )
        })?;
    }
    if recipe.vtables {
        if recipe.lto.is_none() {
            return Err(Error::new("--vtables needs --lto", "add `--lto thin`"));
        }
        first = with(&[], &VTABLE_COUNTS);
        second = with(&with(&second, &VTABLE_COUNTS), &Vec::from_iter(VTABLE_USE.split(' ')));
        if !links(&second) {
            return Err(Error::new(
                "--vtables needs clang 19 or later, and its lld",
                "install those, as in: apt install clang-22 lld-22",
            ));
        }
    }
    let fat = Some(with(&second, &[FAT_OBJECTS])).filter(|fat| recipe.lto.is_some() && links(fat));
    let last = fat.unwrap_or_else(|| second.clone());
    // Each command has a use for only some of them, and the build may have -Werror.
    let quietly = |flags: Vec<String>| match flags.is_empty() {
        true => flags,
        false => [
            vec!["--start-no-unused-arguments".into()],
            flags,
            vec!["--end-no-unused-arguments".into()],
        ]
        .concat(),
    };
    Ok(Flags {
        compilers: None,
        first: quietly(first),
        second: quietly(second),
        last: quietly(last),
    })
}

fn links(compilers: &Compilers, flags: &[String], scratch: &Path) -> bool {
    let (source, c) = (scratch.join("probe.c"), &compilers.c);
    let mut command = Command::new(&c.program);
    command.args(&c.flags).args(flags).arg("-O2").arg(&source).arg("-o").arg(scratch.join("probe"));
    // An older clang takes a flag that it does not know as one of GCC's, and only warns.
    command.arg("-Werror=ignored-optimization-argument");
    fs::write(&source, "int main(void) { return 0; }\n").is_ok()
        && process::output(&mut command).is_ok_and(|output| output.status.success())
}
