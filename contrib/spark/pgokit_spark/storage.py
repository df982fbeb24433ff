"""Files as the driver sees them, through Hadoop and with Spark's configuration."""

import os
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from py4j.protocol import Py4JJavaError
from pyspark import SparkContext

from .model import JobError


@dataclass(frozen=True)
class Entry:
    """A file or a folder. Its URI is in Hadoop's spelling, which escapes nothing."""

    uri: str
    is_folder: bool
    size: int
    is_broken_link: bool = False

    @property
    def name(self) -> str:
        return self.uri.rpartition("/")[2]


def temporary_name() -> str:
    """A new name of the form that pgokit and this job pass over in a folder."""
    return f".pgokit-{uuid.uuid4().hex}.tmp"


def is_temporary(name: str) -> bool:
    return name.startswith(".pgokit-") and name.endswith(".tmp")


def local_path(uri: str) -> Path | None:
    """The path of a qualified URI, if it is on the driver's own file system."""
    return Path(uri.removeprefix("file:")) if uri.startswith("file:") else None


def checksum_file(path: Path) -> Path:
    """Where Hadoop keeps the checksum of a local file that it has written."""
    return path.with_name(f".{path.name}.crc")


def identity(uri: str) -> str:
    """The same for all the names that links give to one local file."""
    return f"file:{os.path.realpath(local)}" if (local := local_path(uri)) else uri


@contextmanager
def naming(name: str, advice: str) -> Iterator[None]:
    """Gives a file system's failure the file that it is about, and the next step."""
    try:
        yield
    except Py4JJavaError as error:
        cause = error.java_exception.toString().splitlines()[0]
        raise JobError(f"{name}: {cause}; {advice}") from error
    except OSError as error:
        raise JobError(f"{name}: {error.strerror or error}; {advice}") from error


class Storage:
    """Every method but `qualify` takes qualified URIs."""

    def __init__(self, context: SparkContext) -> None:
        jvm: Any = context._jvm
        self._configuration = context._jsc.hadoopConfiguration()
        # Each dot is a call into the JVM, so the classes are looked up once.
        self._hadoop = jvm.org.apache.hadoop.fs
        self._path = self._hadoop.Path
        self._paths_of = self._hadoop.FileUtil.stat2Paths
        self._wrap = jvm.scala.Predef.genericWrapArray
        self._file_systems: dict[str, Any] = {}
        self.has_utf8_names: bool = jvm.java.lang.System.getProperty("sun.jnu.encoding") == "UTF-8"

    def _open(self, uri: str) -> tuple[Any, Any]:
        path = self._path(uri)
        root = re.sub(r"^([^/]*(//[^/]*)?).*", r"\1", uri, flags=re.DOTALL)
        if root not in self._file_systems:
            self._file_systems[root] = path.getFileSystem(self._configuration)
        return self._file_systems[root], path

    def _open_unchecked(self, uri: str) -> tuple[Any, Any]:
        """Hadoop cannot name the checksum file of a local file that has a colon in its name."""
        files, path = self._open(uri)
        return files.getRawFileSystem() if local_path(uri) else files, path

    def qualify(self, name: str) -> str:
        """Adds the scheme and the working directory, where they are missing."""
        # Hadoop would take the start of `10:30.profraw` for a scheme.
        if not re.match(r"/|[A-Za-z][A-Za-z0-9+.-]*:/", name):
            name = f"./{name}"
        if not _is_unicode(name):
            raise JobError(
                f"{_printable(name)}: Java cannot open a name that is not UTF-8; rename it"
            )
        with naming(name, "check the name, and that Spark is set up for its file system"):
            path = self._path(name)
            uri = str(path.getFileSystem(self._configuration).makeQualified(path).toString())
        # Hadoop drops `link/..` from a name, while the system goes up from the link's target.
        above, dots, rest = f"{name}/".rpartition("/../")
        if dots and local_path(uri):
            return self.qualify(f"{identity('file:' + above.removeprefix('file:') + dots)}/{rest}")
        return uri

    def find(self, uri: str) -> Entry | None:
        """None if nothing has this name. Any other failure is raised."""
        files, path = self._open(uri)
        try:
            status = files.getFileStatus(path)
            return _entry(status.getPath().toString(), status)
        except Py4JJavaError:
            if files.exists(path):
                raise
            return None

    def children(self, uri: str, glob: str = "*") -> list[Entry]:
        """What a folder holds that matches, in order of name."""
        files, path = self._open(uri)
        with naming(f"{uri}/{glob}", "close each [ and {, and keep / out of braces"):
            wanted = self._hadoop.GlobFilter(glob)
        with naming(uri, "check that the folder can be read"):
            entries = self._entries(files.listStatus(path, wanted))
            if local := local_path(uri):
                entries += self._passed_over(local, wanted)
        return sorted(entries, key=lambda entry: entry.name)

    def _entries(self, statuses: Any) -> list[Entry]:
        """Calls into the JVM are most of a listing's cost, so all the paths come in one."""
        # No path holds this, since Hadoop drops a doubled slash.
        separator = " //"
        joined = self._wrap(self._paths_of(statuses)).mkString(separator)
        # Indexing the array itself would ask for its length each time.
        status = self._wrap(statuses).apply
        return [_entry(uri, status(n)) for n, uri in enumerate(joined.split(separator)) if uri]

    def _passed_over(self, folder: Path, wanted: Any) -> Iterator[Entry]:
        """Hadoop leaves out of a local listing, without a word, what Java cannot open."""
        for path in folder.iterdir():
            can_open = _is_unicode(path.name) if self.has_utf8_names else path.name.isascii()
            if can_open and (path.exists() or not path.is_symlink()):
                continue
            if not wanted.accept(self._path(f"/{_printable(path.name)}")):
                continue
            if not can_open:
                advice = "set LC_ALL=C.UTF-8" if _is_unicode(path.name) else "rename it in UTF-8"
                raise JobError(
                    f"{_printable(f'file:{path}')}: Java cannot open this name; {advice}"
                )
            yield Entry(f"file:{path}", False, 0, is_broken_link=True)

    def read(self, uri: str) -> bytes:
        files, path = self._open_unchecked(uri)
        stream = files.open(path)
        try:
            return bytes(stream.readAllBytes())
        finally:
            stream.close()

    def copy(self, source: str, target: str) -> None:
        ends = (*self._open_unchecked(source), *self._open_unchecked(target))
        self._hadoop.FileUtil.copy(*ends, False, self._configuration)

    def delete(self, uri: str) -> None:
        files, path = self._open_unchecked(uri)
        files.delete(path, True)

    def replace(self, uri: str, content: bytes) -> None:
        """Writes a file so that a failure leaves the previous one whole."""
        if local := local_path(uri):
            _replace_local(local, content)
            return
        files, path = self._open(uri)
        if files.hasPathCapability(path, "fs.capability.outputstream.abortable"):
            # An object store shows an upload only once it is complete, but renames in steps.
            stream = files.create(path, True)
            try:
                stream.write(content)
            except BaseException:
                stream.abort()
                raise
            stream.close()
        else:
            self._replace_by_renaming(uri, content)

    def _replace_by_renaming(self, uri: str, content: bytes) -> None:
        files, path = self._open(uri)
        temporary = self._path(path.getParent(), temporary_name())
        try:
            stream = files.create(temporary, False)
            try:
                stream.write(content)
            finally:
                stream.close()
        except BaseException:
            files.delete(temporary, False)
            raise
        # `FileSystem.rename` does not overwrite. This one does, in one step on HDFS.
        rename = getattr(self._hadoop, "Options$Rename")
        gateway: Any = SparkContext._gateway
        overwrite = gateway.new_array(rename, 1)
        overwrite[0] = rename.OVERWRITE
        try:
            context = self._hadoop.FileContext.getFileContext(path.toUri(), self._configuration)
            context.rename(temporary, path, overwrite)
        except Py4JJavaError as error:
            cause = error.java_exception.toString()
            raise JobError(f"{uri}: {cause}; its content is in {temporary.toString()}") from error


def _printable(name: str) -> str:
    return name.encode(errors="surrogateescape").decode(errors="replace")


def _is_unicode(name: str) -> bool:
    """Python keeps the other bytes of a name as lone surrogates."""
    return _printable(name) == name


def _entry(uri: str, status: Any) -> Entry:
    return Entry(uri, status.isDirectory(), status.getLen())


def _replace_local(path: Path, content: bytes) -> None:
    """Hadoop's local rename deletes its target first, so this goes around it."""
    target = path.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    temporary = target.with_name(temporary_name())
    try:
        with temporary.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, temporary)
        # Hadoop would hold the new content to the checksum of the old.
        checksum_file(path).unlink(missing_ok=True)
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)
