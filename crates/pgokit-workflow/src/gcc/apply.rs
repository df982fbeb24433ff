//! Compiles with a profile, and notes how much of it GCC read.
//!
//! A build has a folder for this, which [`prepare`] fills and [`reports`] reads afterwards:
//!
//! | Path | Content |
//! |---|---|
//! | `root.json` | The folder in which the build starts |
//! | `units/NAME` | A bundle of the units whose names end in `NAME` |
//! | `claims/` | The [claims] of the objects to their names |
//! | `objects/HASH/` | The one `.gcda` file that GCC is given for an object |
//! | `reports` | One [`Report`] on each line |

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::{env, str};

use pgokit_base::output;
use pgokit_gcov::fit::{self, Origin};
use pgokit_gcov::{Profile, Unit, bundle, gcda, notes};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::pass::{Job, Task};
use super::{Driver, Error, claims, file_error, names, profile_error, run, scratch};
use crate::process::{self, joined};

/// The second repairs the counts of a process that was killed, or of threads that raced.
const DRIVER_FLAGS: [&str; 2] = ["-fprofile-use", "-fprofile-correction"];
/// The applied share says what these would, and a build with `-Werror` must not fail on them.
const QUIET_FLAGS: [&str; 2] = ["-Wno-missing-profile", "-Wno-coverage-mismatch"];

/// What one compilation made of a unit.
#[derive(Serialize, Deserialize)]
pub(crate) struct Report {
    pub(crate) unit: OsString,
    /// The positions of the functions whose counts GCC read.
    pub(crate) applied: Vec<usize>,
    /// The idents that are others in this build.
    pub(crate) renamed: Vec<(u32, u32)>,
    /// Whether the object has the unit's own name.
    pub(crate) is_same_object: bool,
    pub(crate) is_lto: bool,
}

/// Fills the empty `folder` for a build that starts in `root`.
pub(crate) fn prepare(profile: &Profile, root: &Path, folder: &Path) -> Result<(), Error> {
    let mut groups = BTreeMap::<_, Profile>::new();
    for (name, unit) in &profile.units {
        let group = groups.entry(names::last_part(name)).or_default();
        group.root.clone_from(&profile.root);
        group.units.insert(name.clone(), unit.clone());
    }
    let write = || {
        fs::create_dir_all(folder.join("units"))?;
        fs::write(folder.join("root.json"), serde_json::to_vec(root.as_os_str())?)?;
        groups
            .iter()
            .try_for_each(|(name, group)| fs::write(group_path(folder, name), bundle::write(group)))
    };
    write().map_err(file_error(folder))
}

fn group_path(folder: &Path, last_part: &Path) -> PathBuf {
    folder.join(format!("units/{:016x}", xxh3_64(last_part.as_os_str().as_encoded_bytes())))
}

/// Those of all compilations that had a unit.
pub(crate) fn reports(folder: &Path) -> Result<Vec<Report>, Error> {
    let path = folder.join("reports");
    let text = unless_missing(&path)?.unwrap_or_default();
    let reports = serde_json::Deserializer::from_slice(&text).into_iter();
    reports.collect::<Result<_, _>>().map_err(|cause| file_error(&path)(cause.into()))
}

fn unless_missing(path: &Path) -> Result<Option<Vec<u8>>, Error> {
    match fs::read(path) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some).map_err(file_error(path)),
    }
}

/// Runs one command of the build.
pub(crate) fn run_driver(
    driver: &Driver,
    folder: &Path,
    arguments: &[OsString],
) -> Result<u8, Error> {
    let words = [&DRIVER_FLAGS.map(OsString::from), arguments].concat();
    driver.run(&Task::Apply(folder.into()), &words)
}

/// Compiles one source.
pub(super) fn compile(job: &Job, folder: &Path) -> Result<u8, Error> {
    let path = folder.join("root.json");
    let root = fs::read(&path).and_then(|text| Ok(serde_json::from_slice::<OsString>(&text)?));
    let root = PathBuf::from(root.map_err(file_error(&path))?);
    let number = claims::claim(job, &folder.join("claims")).map_err(file_error(folder))?;
    let plain = names::relative(&job.profile_path(), &root);
    let name = claims::numbered(&plain, b".gcda", number);
    let own = folder.join(format!("objects/{:016x}", xxh3_64(name.as_os_str().as_encoded_bytes())));
    let (flags, given) = place_for_counts(job, &own);
    let mut command = job.command();
    command.args(flags).args(QUIET_FLAGS);

    let scratch = scratch()?;
    // A build by hand has one name for all, and a training may have compiled the source again.
    let others = [1, 2].into_iter().filter(|&other| other != number);
    let mut stored = [number].into_iter().chain(others).map(|other| {
        let wanted = claims::numbered(&plain, b".gcda", other);
        find_unit(job, &name, &wanted, &root, folder, scratch.path())
    });
    let Some((unit, mut report)) = stored.find_map(Result::transpose).transpose()? else {
        return run(&mut command);
    };
    let written = fs::create_dir_all(given.parent().unwrap_or(&own))
        .and_then(|()| output::write(&given, |out| out.write_all(&gcda::write(&unit))));
    written.map_err(file_error(&given))?;
    let dump = scratch.path().join("dump");
    let status = run(command.arg(joined("-fdump-ipa-profile=", &dump)))?;
    if status == 0 && dump.exists() {
        let read = File::open(&dump).and_then(|file| counts_read(BufReader::new(file)));
        report.applied = positions(&unit, read.map_err(file_error(&dump))?);
        let path = folder.join("reports");
        append(&path, &report).map_err(file_error(&path))?;
    }
    Ok(status)
}

/// The flags that make GCC look in `folder`, and the file that it then opens.
fn place_for_counts(job: &Job, folder: &Path) -> (Vec<OsString>, PathBuf) {
    let (path, mut flags) = (job.profile_path(), vec![joined("-fprofile-use=", folder)]);
    if let Ok(below_root) = path.strip_prefix("/") {
        return (flags, folder.join(below_root));
    }
    // GCC would make one file name of the whole path, which may be too long for one.
    let (path, name) = (path.as_os_str().as_encoded_bytes(), path.file_name().unwrap_or_default());
    let mut prefix = joined("-fprofile-prefix-path=", working_folder());
    prefix.push("/");
    prefix.push(pgokit_base::text::os_string(&path[..path.len() - name.len()]));
    flags.push(prefix);
    (flags, folder.join(name))
}

/// As GCC spells it: by `PWD`, which may lead through links, if that is up to date.
fn working_folder() -> PathBuf {
    let real = env::current_dir().unwrap_or_default();
    let named = env::var_os("PWD").map(PathBuf::from).filter(|it| it.is_absolute());
    named.filter(|it| it.canonicalize().is_ok_and(|it| it == real)).unwrap_or(real)
}

/// The counts for the object `name`, from the unit most like `wanted`, and under the idents that
/// its functions have in this build.
fn find_unit(
    job: &Job,
    name: &Path,
    wanted: &Path,
    root: &Path,
    folder: &Path,
    scratch: &Path,
) -> Result<Option<(Unit, Report)>, Error> {
    let path = group_path(folder, &names::last_part(wanted));
    let Some(bytes) = unless_missing(&path)? else { return Ok(None) };
    let group = bundle::parse(&bytes).map_err(profile_error(&path))?;
    let Some(found) = names::closest(wanted, group.units.keys().map(PathBuf::as_path)) else {
        return Ok(None);
    };
    let (mut unit, is_same_object) = (group.units[found].clone(), found == name);
    let mut report = Report {
        unit: found.into(),
        applied: vec![],
        renamed: vec![],
        is_same_object,
        is_lto: job.is_lto(),
    };
    // A number in the name changes the idents of local functions.
    let has_own_name = name.file_name() == job.profile_path().file_name();
    if is_same_object && has_own_name && group.root.as_deref() == Some(root) {
        return Ok(Some((unit, report)));
    }

    let Some(listing) = list_functions(job, scratch) else {
        return Ok(is_same_object.then_some((unit, report)));
    };
    let notes = notes::parse(&listing).map_err(profile_error(&job.profile_path()))?;
    let now = root.as_os_str().as_encoded_bytes();
    let origin = group.root.as_ref().map_or(Origin::Unknown, |then| Origin::Known {
        then: then.as_os_str().as_encoded_bytes(),
        now,
        is_same_object,
    });
    let idents = fit::idents(&unit, &notes, origin);
    if idents.is_empty() {
        return Ok(None);
    }
    let keeps_others = is_same_object || group.root.is_none();
    for place in &mut unit.functions {
        match (place.as_ref().and_then(|it| idents.get(&it.ident)), place) {
            (Some(&ident), Some(function)) => function.ident = ident,
            (_, place) if !keeps_others => *place = None,
            _ => {}
        }
    }
    unit.rename_targets(&idents);
    report.renamed = idents.into_iter().filter(|(old, new)| old != new).collect();
    Ok(Some((unit, report)))
}

/// The source's `.gcno` file. With `-flto`, GCC stops before most of its work. The real compilation
/// cannot write this file, since asking for it changes which functions get their counts.
fn list_functions(job: &Job, scratch: &Path) -> Option<Vec<u8>> {
    let path = scratch.join("functions.gcno");
    // Standard input can be read only once.
    let mut pairs = job.arguments.windows(2);
    if pairs.any(|pair| pair[1] == "-" && pair[0] != "-o") {
        return None;
    }
    let mut command = job.writing(&scratch.join("discarded.s"));
    command.args(["-w", "-ftest-coverage", "-flto", "-fno-fat-lto-objects"]);
    command.args([joined("-fprofile-note=", &path), joined("-fprofile-use=", scratch)]);
    process::answer(&mut command, "cc1").ok().and_then(|_| fs::read(path).ok())
}

/// For each function that GCC has found in the profile, its dump lists the counts of the edges.
fn counts_read(dump: impl BufRead) -> io::Result<Vec<Vec<i64>>> {
    let (mut functions, mut counts) = (Vec::new(), Vec::new());
    for line in dump.split(b'\n') {
        let line = line?;
        if line.starts_with(b"Read edge from ") {
            let count = line.rsplit(|&byte| byte == b':').next().unwrap_or_default();
            counts.extend(str::from_utf8(count).ok().and_then(|it| it.parse::<i64>().ok()));
        } else if line.ends_with(b" edge counts read") {
            functions.push(std::mem::take(&mut counts));
        }
    }
    Ok(functions)
}

/// The dump does not give idents. Functions with the same counts need not be told apart.
fn positions(unit: &Unit, read: Vec<Vec<i64>>) -> Vec<usize> {
    let mut by_counts = HashMap::<_, Vec<_>>::new();
    for (position, function) in unit.functions.iter().enumerate() {
        function.iter().for_each(|it| by_counts.entry(it.arcs()).or_default().push(position));
    }
    read.iter().filter_map(|counts| by_counts.get_mut(&counts[..])?.pop()).collect()
}

fn append(path: &Path, report: &Report) -> io::Result<()> {
    let mut line = serde_json::to_vec(report)?;
    line.push(b'\n');
    let mut file = File::options().append(true).create(true).open(path)?;
    file.lock()?;
    file.write_all(&line)
}
