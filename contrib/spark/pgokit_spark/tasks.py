"""What a task does at each level of the tree. All of it runs on the executors."""

import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from pyspark import SparkFiles, TaskContext

from .commands import Commands, Level
from .model import Input, Partial, Rejection
from .reader import Content
from .storage import local_path
from .tool import LocalFile, Tool

_MOST_WARNINGS = 100
_MORE_WARNINGS = "note: further warnings are left out"


@dataclass(frozen=True)
class Tasks:
    """`program` is the name of one of Spark's files, or else a path or a name on `PATH`."""

    program: str
    commands: Commands

    def merge_shard(
        self,
        shard: Sequence[Input],
        sources: Mapping[str, str],
        contents: Iterable[Content],
    ) -> Partial:
        """`contents` has each file in `sources` once, under the URI that it gives for it.

        The other inputs are on a mounted file system.
        """
        # A mistake in these would otherwise show only when all the work is done.
        self._tool(Level.LAST).check_flags()
        with _scratch() as folder:
            files = _gather(folder, shard, sources, contents)
            output = folder / "output"
            warnings, reasons = self._tool(Level.FIRST).merge_valid(files, output)
            bad = [file for file in files if file.path in reasons]
            return Partial(
                (shard[0].uri, shard[-1].uri),
                output.read_bytes() if len(bad) < len(files) else None,
                [Rejection(file.label, "bad", reasons[file.path]) for file in bad],
                _shorten(warnings),
            )

    def merge_partials(self, level: Level, partials: Iterable[tuple[int, Partial]]) -> Partial:
        """The results come in any order, each with its place. Only one is in memory at a time."""
        with _scratch() as folder:
            files: dict[int, LocalFile] = {}
            notes: dict[int, Partial] = {}
            for place, partial in partials:
                notes[place] = replace(partial, profile=None)
                if partial.profile is not None:
                    label = f"the merge of {partial.span[0]} to {partial.span[1]}"
                    files[place] = LocalFile(folder / f"{place}.partial", label)
                    files[place].path.write_bytes(partial.profile)

            ordered = [notes[place] for place in sorted(notes)]
            warnings = [warning for partial in ordered for warning in partial.warnings]
            output = folder / "output"
            if files:
                warnings += self._tool(level).merge([files[it] for it in sorted(files)], output)
            return Partial(
                (ordered[0].span[0], ordered[-1].span[1]),
                output.read_bytes() if files else None,
                [rejection for partial in ordered for rejection in partial.rejections],
                _shorten(warnings),
            )

    def _tool(self, level: Level) -> Tool:
        shipped = Path(SparkFiles.getRootDirectory()).absolute()
        program = shipped / self.program if (shipped / self.program).is_file() else self.program
        task = TaskContext.get()
        threads = max(1, int(task.cpus())) if task else 1
        return Tool([str(program), *self.commands.words(level, threads)], shipped)


def _gather(
    folder: Path, shard: Sequence[Input], sources: Mapping[str, str], contents: Iterable[Content]
) -> list[LocalFile]:
    """Gives each input a plain name in `folder`, as a copy or as a link."""
    uris = dict.fromkeys(item.uri for item in shard)
    paths = {uri: folder / f"{number}.input" for number, uri in enumerate(uris)}
    copies = {source: paths[uri] for uri, source in sources.items()}
    for source, pieces in contents:
        with copies[source].open("wb") as copy:
            copy.writelines(pieces)
    for uri, path in paths.items():
        if uri not in sources and (local := local_path(uri)):
            path.symlink_to(local)
            if not path.is_file():
                raise FileNotFoundError(f"{uri} is gone, or this executor does not mount it")
        # Spark can be configured to pass over files that it cannot read.
        elif not path.exists():
            raise FileNotFoundError(f"Spark did not deliver {uri}")
    return [LocalFile(paths[item.uri], item.uri, item.weight) for item in shard]


@contextmanager
def _scratch() -> Iterator[Path]:
    """A folder on the disk that Spark spills to, which it clears if the executor dies."""
    local = os.environ.get("SPARK_LOCAL_DIRS", "").partition(",")[0] or None
    with tempfile.TemporaryDirectory(prefix="pgokit-", dir=local) as folder:
        yield Path(folder).absolute()


def _shorten(warnings: Iterable[str]) -> list[str]:
    distinct = list(dict.fromkeys(warnings))
    if len(distinct) <= _MOST_WARNINGS:
        return distinct
    return [*distinct[:_MOST_WARNINGS], _MORE_WARNINGS]
