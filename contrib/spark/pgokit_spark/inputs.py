"""From arguments, lists, globs and folders to the files of a merge, in `pgokit merge`'s order."""

import codecs
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from .model import Input, JobError, Rejection
from .options import Options
from .storage import Entry, Storage, identity, is_temporary, local_path, naming

_LARGEST_WEIGHT = 2**64 - 1
# Spark hands a file to Python as one Java array.
_LARGEST_INPUT = 2**31 - 9
_WHITE_SPACE = " \t\f"
_GLOB = re.compile(r"[*?\[{\\]")


def collect(storage: Storage, options: Options) -> tuple[list[Input], list[Rejection], list[str]]:
    """The files to merge, the inputs that are missing or empty, and the hidden names left out."""
    outputs = [identity(storage.qualify(it)) for it in (options.output, options.rejected) if it]
    found = _Found(storage, outputs)
    for name in options.inputs:
        found.add(1, name, may_be_glob=True)
    for word in options.weighted_input:
        found.add(*_weighted(word, "--weighted-input"), may_be_glob=True)
    for name in options.input_files:
        uri = storage.qualify(name)
        with naming(uri, "give -f a file that lists inputs"):
            lines = list(parse_list(storage.read(uri), uri))
        if not lines:
            found.rejections.append(Rejection(uri, "missing", "the list names no input"))
        for weight, path in lines:
            found.add(weight, path, may_be_glob=False)
    return found.inputs, found.rejections, found.hidden


def parse_list(content: bytes, name: str) -> Iterator[tuple[int, str]]:
    """The weight and the path on each line of a list for `pgokit merge -f`."""
    is_wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    encoding = ("utf-16", "replace") if is_wide else ("utf-8-sig", "surrogateescape")
    text = content.decode(*encoding)
    if "\0" in text:
        raise JobError(f"{name}: it is not text; give -f a list of inputs, saved as UTF-8")
    for number, padded in enumerate(re.split(r"\r\n|\r|\n", text), start=1):
        line = padded.strip(_WHITE_SPACE)
        if not line or line.startswith("#"):
            continue
        # A comma may also be part of a path.
        is_weighted = re.match(r"[-+]?[0-9]*(\.[0-9]+)?[ \t]*,", line)
        yield _weighted(line, f"{name}:{number}") if is_weighted else (1, line)


def _weighted(text: str, place: str) -> tuple[int, str]:
    match = re.fullmatch(r"[ \t]*\+?([0-9]{1,20})[ \t]*,[ \t]*(.+)", text, re.DOTALL)
    if not match or not 1 <= int(match[1]) <= _LARGEST_WEIGHT:
        raise JobError(f"{place}: write WEIGHT,INPUT with a weight of 1 or more, not {text!r}")
    return int(match[1]), match[2]


def _is_hidden(entry: Entry, glob: str) -> bool:
    """Whether Hadoop's and Spark's readers leave it out of a listing.

    `hdfs dfs -put` writes to `NAME._COPYING_`, and a job's `_temporary` folder may hold several
    attempts at one file. As in a shell, a glob that starts with the mark asks for such names.
    """
    is_partition = entry.is_folder and entry.name.startswith("_") and "=" in entry.name
    is_marked = entry.name.startswith((".", "_")) and not glob.startswith(entry.name[0])
    return entry.name.endswith("._COPYING_") or (is_marked and not is_partition)


class _Found:
    def __init__(self, storage: Storage, outputs: list[str]) -> None:
        self._storage = storage
        self._outputs = outputs
        self.inputs: list[Input] = []
        self.rejections: list[Rejection] = []
        self.hidden: list[str] = []

    def add(self, weight: int, name: str, *, may_be_glob: bool) -> None:
        uri = self._storage.qualify(name)
        with naming(uri, "check the name, and that it can be read"):
            entry = self._storage.find(uri)
        if entry:
            files, absence = list(self._files([entry], ())), "the folder holds no file"
        elif may_be_glob and _GLOB.search(uri):
            files, absence = list(self._files(self._matches(uri), ())), "no file matches"
        else:
            files, absence = [], "there is no such file"
        if not files:
            self.rejections.append(Rejection(uri, "missing", absence))
        for file in files:
            if file.size > _LARGEST_INPUT:
                raise JobError(f"{file.uri}: Spark cannot read a file of 2 GiB; merge it apart")
            if file.is_broken_link:
                self.rejections.append(Rejection(file.uri, "missing", "it is a link to nothing"))
            elif file.size == 0:
                self.rejections.append(Rejection(file.uri, "empty", "the file is empty"))
            else:
                self.inputs.append(Input(file.uri, file.size, weight))

    def _children(self, uri: str, glob: str = "*") -> list[Entry]:
        """Leaves out hidden names, and the results of an earlier run, which would count twice."""
        entries = []
        for entry in self._storage.children(uri, glob):
            if is_temporary(entry.name) or identity(entry.uri) in self._outputs:
                continue
            if _is_hidden(entry, glob):
                self.hidden.append(entry.uri)
            else:
                entries.append(entry)
        return entries

    def _files(self, entries: Iterable[Entry], above: tuple[Path, ...]) -> Iterator[Entry]:
        """`above` has the local folders being walked. A link back to one adds nothing new."""
        for entry in entries:
            if not entry.is_folder:
                yield entry
            elif (local := local_path(entry.uri)) is None:
                yield from self._files(self._children(entry.uri), above)
            elif local.resolve() not in above:
                yield from self._files(self._children(entry.uri), (*above, local.resolve()))

    def _matches(self, pattern: str) -> list[Entry]:
        """Hadoop's own `globStatus` fails in a folder where any name has a colon."""
        parent, _, last = pattern.rpartition("/")
        folder = self._storage.find(f"{parent}/")
        folders = [folder] if folder else self._matches(parent) if _GLOB.search(parent) else []
        uris = [folder.uri for folder in folders if folder.is_folder]
        return [entry for uri in uris for entry in self._children(uri, last)]
