"""The pgokit command for each kind of profile, at each level of the tree."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Flag, auto

from .model import JobError


class Level(Flag):
    """Where in the tree a merge runs."""

    FIRST = auto()
    """It reads the inputs."""
    MIDDLE = auto()
    """It adds up results."""
    LAST = auto()
    """It turns the sum into the output."""
    ALL = FIRST | MIDDLE | LAST


@dataclass(frozen=True)
class Kind:
    """How to merge one kind of profile."""

    words: tuple[str, ...]
    """The command, at every level."""
    lossless: tuple[str, ...] = ()
    """What it needs before the last level, so that a result holds all that its inputs did."""
    has_threads: bool = True


# With `--max-skipped=0`, pgokit fails on an input that it would otherwise pass over.
KINDS = {
    "instr": Kind(("merge", "--shardable", "--max-skipped=0"), ("--keep-all-values",)),
    "sample": Kind(
        ("merge", "--sample", "--max-skipped=0"), ("--extbinary-write-vtable-type-prof",)
    ),
    "bolt": Kind(("merge-fdata",)),
    "types": Kind(("types", "save"), has_threads=False),
}

# Any other flag reshapes or trims the sum, and belongs to the last level.
_LEVELS = {
    # These say how to read an input. Renaming twice would follow a chain of names.
    "binary-file": Level.FIRST,
    "correlate": Level.FIRST,
    "debug-file-directory": Level.FIRST,
    "debug-info": Level.FIRST,
    "drop-corrupt-records": Level.FIRST,
    "filter": Level.FIRST,
    "fs-discriminator-pass": Level.FIRST,
    "max-debug-info-correlation-warnings": Level.FIRST,
    "no-fast-path": Level.FIRST,
    "profile-isfs": Level.FIRST,
    "profiled-binary": Level.FIRST,
    "r": Level.FIRST,
    "remapping-file": Level.FIRST,
    "width": Level.FIRST,
    # These decide what a result can hold.
    "for-compiler": Level.ALL,
    "gen-partial-profile": Level.ALL,
    "indexed-version": Level.ALL,
    "keep-vtable-symbols": Level.ALL,
    "memprof-full-schema": Level.ALL,
    "memprof-version": Level.ALL,
    "temporal-profile-max-trace-length": Level.ALL,
    "temporal-profile-trace-reservoir-size": Level.ALL,
    "write-prev-version": Level.ALL,
}

_REFUSED = {
    name: advice
    for names, advice in [
        ("o output f input-files weighted-input", "give it to the job, before --"),
        ("instr sample", "use the job's --kind"),
        ("failure-mode max-skipped", "use the job's --max-rejected"),
        ("j num-threads", "set spark.task.cpus"),
        ("update", "name the earlier output as the first input"),
        ("q quiet dump-input-file-list h help", "it would leave no profile"),
        (
            "debuginfod",
            "a server that is down would pass for bad inputs; use --debug-file-directory",
        ),
    ]
    for name in names.split()
}


@dataclass(frozen=True)
class Commands:
    """A kind of profile, and the user's flags for pgokit."""

    kind: str
    flags: Sequence[str]

    def __post_init__(self) -> None:
        for flag in self.flags:
            if not flag.startswith("-") or not _name(flag):
                raise JobError(f"{flag!r} is not a flag; after --, write values as --flag=value")
            if advice := _REFUSED.get(_name(flag)):
                raise JobError(f"{flag} cannot be passed to pgokit: {advice}")

    def words(self, level: Level, threads: int) -> list[str]:
        """The arguments of pgokit, apart from the inputs and the output."""
        kind = KINDS[self.kind]
        return [
            *kind.words,
            *(kind.lossless if level != Level.LAST else ()),
            *([f"--num-threads={threads}"] if kind.has_threads else []),
            *(flag for flag in self.flags if level in self._levels(_name(flag))),
        ]

    def _levels(self, name: str) -> Level:
        # To `types save` this is the program, which names vtables. To `merge` it is a format.
        if (self.kind, name) == ("types", "binary"):
            return Level.FIRST | Level.LAST
        return _LEVELS.get(name, Level.LAST)


def _name(flag: str) -> str:
    return flag.lstrip("-").partition("=")[0]
