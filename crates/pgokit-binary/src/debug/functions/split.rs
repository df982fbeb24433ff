//! The other files that DWARF refers to: `.dwo` files, their `.dwp` package, and `dwz`'s shared file.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use gimli::{DwarfPackage, DwoId, Reader};
use pgokit_base::text::os_string;

use super::paged::{self, Paged};
use super::store::{Dwarf, Store, Unit, loader};
use crate::{Binary, Error};

/// Finds the units that `-gsplit-dwarf` has moved out of a binary.
pub(super) struct SplitFiles {
    package: Option<(PathBuf, DwarfPackage<Paged>)>,
    /// The binary's folder.
    folder: PathBuf,
}

impl SplitFiles {
    /// Without `package`, one is looked for beside the binary and beside its debug file.
    pub(super) fn new(files: [&Path; 2], package: Option<&Path>) -> Result<Self, Error> {
        let resolved = files[0].canonicalize().ok();
        let beside = files.into_iter().chain(resolved.as_deref());
        let mut beside = beside.map(|file| file.with_added_extension("dwp"));
        let path = package.map(Path::to_owned).or_else(|| beside.find(|path| path.is_file()));
        let open = |path: PathBuf| {
            let load = || {
                let sections = loader(&Binary::open(&path)?.source, true)?;
                DwarfPackage::load(sections, Paged::from_bytes(Vec::new())).map_err(Error::dwarf)
            };
            let package = load().map_err(|error| unreadable(&path, error))?;
            Ok::<_, Error>((path, package))
        };
        let folder = files[0].parent().unwrap_or(Path::new("")).to_owned();
        Ok(Self { package: path.map(open).transpose()?, folder })
    }

    /// The unit that completes a skeleton.
    pub(super) fn unit(&self, skeleton: &Unit, id: DwoId) -> Result<Unit, Error> {
        let parent = &skeleton.store.dwarf;
        if let Some((path, package)) = &self.package {
            let failure = |error| unreadable(path, Error::dwarf(error));
            if let Some(dwarf) = package.find_cu(id, parent).map_err(failure)?
                && let Some(unit) = complete(skeleton, id, dwarf).map_err(failure)?
            {
                return Ok(unit);
            }
        }
        let path = self.path_of(skeleton).map_err(Error::dwarf)?;
        let load = || {
            let sections = loader(&Binary::open(&path)?.source, true)?;
            let mut dwarf = Dwarf::load(sections).map_err(Error::dwarf)?;
            dwarf.make_dwo(parent);
            complete(skeleton, id, dwarf).map_err(Error::dwarf)
        };
        match load() {
            Ok(Some(unit)) => Ok(unit),
            Ok(None) => Err(unreadable(&path, "it is of another build")),
            Err(Error::Unreadable(error)) => Err(unreadable(&path, error)),
            Err(error) => Err(unreadable(&path, error)),
        }
    }

    /// Where the compiler wrote the file, unless it has moved with the binary.
    fn path_of(&self, skeleton: &Unit) -> gimli::Result<PathBuf> {
        let path = |text: Option<Paged>| -> gimli::Result<PathBuf> {
            text.map_or(Ok(PathBuf::new()), |text| Ok(os_string(&text.to_slice()?).into()))
        };
        let name = skeleton.unit.dwo_name()?.map(|name| skeleton.get().attr_string(name));
        let name = path(name.transpose()?)?;
        let written = path(skeleton.unit.comp_dir.clone())?.join(&name);
        let moved = [name.as_os_str(), name.file_name().unwrap_or_default()];
        let mut places = [written.clone()].into_iter().chain(moved.map(|it| self.folder.join(it)));
        Ok(places.find(|place| place.is_file()).unwrap_or(written))
    }
}

fn complete(skeleton: &Unit, id: DwoId, dwarf: Dwarf) -> gimli::Result<Option<Unit>> {
    let store = Store::new(dwarf, None);
    for header in store.dwarf.units() {
        let header = header?;
        if matches!(header.type_(), gimli::UnitType::SplitType { .. }) {
            continue;
        }
        let mut unit = store.dwarf.unit(header)?;
        if unit.dwo_id == Some(id) {
            unit.copy_relocated_attributes(&skeleton.unit);
            return Ok(Some(Unit { store, unit: Arc::new(unit) }));
        }
    }
    Ok(None)
}

fn unreadable(path: &Path, cause: impl ToString) -> Error {
    Error::SplitUnit { path: path.display().to_string(), cause: cause.to_string() }
}

/// The file that `.gnu_debugaltlink` names, if there is such a link.
pub(super) fn shared_file(holder: &Binary) -> Result<Option<Arc<Store>>, Error> {
    let link = paged::sections(&holder.source, &[".gnu_debugaltlink"])?.pop();
    let Some(mut link) = link.filter(|link| !link.is_empty()) else { return Ok(None) };
    let name = link.read_null_terminated_slice().map_err(Error::dwarf)?;
    let name = os_string(&name.to_slice().map_err(Error::dwarf)?);
    let resolved = holder.path().canonicalize().unwrap_or_else(|_| holder.path().to_owned());
    let path = resolved.parent().unwrap_or(Path::new("")).join(name);
    let load = || {
        let file = Binary::open(&path)?;
        // The note ends in the build id, which follows the name in the link.
        let note = paged::sections(&file.source, &[".note.gnu.build-id"])?;
        let (note, id) = (note[0].to_slice(), link.to_slice());
        if !note.map_err(Error::dwarf)?.ends_with(&id.map_err(Error::dwarf)?) {
            return Err(Error::Dwarf("it is of another build".into()));
        }
        Dwarf::load(loader(&file.source, false)?).map_err(Error::dwarf)
    };
    let dwarf = load().map_err(|cause| Error::DebugFile { path, cause: Box::new(cause) })?;
    Ok(Some(Store::new(dwarf, None)))
}
