"""What must hold before the job replaces its output or its list of rejected inputs."""

import os
import stat
from collections.abc import Iterable
from pathlib import Path

from .model import JobError
from .storage import Storage, identity, local_path, naming


def check(storage: Storage, name: str, flag: str) -> str:
    """Returns the URI, unless replacing that file is bound to fail or to do harm."""
    uri = storage.qualify(name)
    advice = f"give {flag} a regular file that can be written"
    with naming(uri, advice):
        existing = storage.find(uri)
        if name.endswith("/") or (existing and existing.is_folder):
            raise JobError(f"{uri}: it is a folder; {advice}")
        if (local := local_path(uri)) and (obstacle := _obstacle(local)):
            raise JobError(f"{uri}: {obstacle}; {advice}")
    return uri


def protect(uri: str, flag: str, what: str, others: Iterable[str]) -> None:
    """Fails if writing `uri` would destroy one of `others`."""
    if identity(uri) in map(identity, others):
        raise JobError(f"{uri}: it is {what} too; give {flag} another name")


def _obstacle(path: Path) -> str | None:
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            return "it is a device or a pipe, which a rename would destroy"
        # A rename needs only the folder's permission, but a read-only file is meant to stay.
        if not os.access(path, os.W_OK):
            return "it is read-only"
    except FileNotFoundError:
        pass
    folder = next(it for it in path.resolve().parents if it.exists())
    return None if os.access(folder, os.W_OK) else f"no file can be made in {folder}"
