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
        contents: Iterable[tuple[str, bytes]],
    ) -> Partial:
        """`contents` has each file once, under the URI that `sources` gives for it."""
        # A mistake in these would otherwise show only when all the work is done.
        self._tool(Level.LAST).check_flags()
        with _scratch() as folder:
            paths = {source: folder / f"{n}.input" for n, source in enumerate(sources.values())}
            for source, content in contents:
                paths[source].write_bytes(content)
            files = [LocalFile(paths[sources[it.uri]], it.uri, it.weight) for it in shard]
            # Spark can be configured to pass over files that it cannot read.
            if absent := [file.label for file in files if not file.path.exists()]:
                raise FileNotFoundError(f"Spark did not deliver {absent[0]}")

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
