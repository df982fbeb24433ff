"""The job's command line."""

import argparse
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction

from .commands import KINDS, Commands

# Each input of a run is an argument, and Linux allows 2 MiB of those.
_MOST_FILES_IN_A_RUN = 5000
_MOST_SHARD_MIB = 1 << 20


@dataclass(frozen=True)
class Limit:
    """How many inputs may be rejected: a number, or a percentage."""

    most: Fraction
    is_percentage: bool

    def allows(self, rejected: int, inputs: int) -> bool:
        return rejected <= (self.most * inputs / 100 if self.is_percentage else self.most)


@dataclass(frozen=True)
class Options:
    """What `parse` found. Its help texts describe the fields."""

    commands: Commands
    inputs: list[str]
    weighted_input: list[str]
    input_files: list[str]
    output: str
    rejected: str | None
    max_rejected: Limit
    pgokit: str
    shard_files: int
    shard_mib: int
    fan_in: int
    staging: str | None


def parse(words: Sequence[str]) -> Options:
    """Exits with a message if the job's own words are wrong. Those after `--` are pgokit's."""
    end = words.index("--") if "--" in words else len(words)
    parser = _parser()
    found = vars(parser.parse_intermixed_args(words[:end]))
    if not (found["inputs"] or found["weighted_input"] or found["input_files"]):
        parser.error("name at least one input, or a list of them with -f")
    names = [*found["inputs"], *found["input_files"]]
    names += [found[option] for option in ("output", "rejected", "staging", "pgokit")]
    # Hadoop would take it for the working directory.
    if "" in names:
        parser.error("a name is empty; is a variable of the shell not set?")
    if "-" in names:
        parser.error("the job has no standard input or output; name a file in place of -")
    commands = Commands(found.pop("kind"), words[end + 1 :])
    return Options(commands=commands, **found)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        usage="spark-submit fleet_merge.py [OPTIONS] INPUT... -o FILE [-- PGOKIT_FLAGS...]",
        description="Merge profiles with pgokit, as a tree of Spark tasks.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("inputs", nargs="*", metavar="INPUT", help="a file, a folder or a glob")
    add(
        "--weighted-input",
        action="append",
        default=[],
        metavar="WEIGHT,INPUT",
        help="the same, with counts that are multiplied",
    )
    add(
        "-f",
        "--input-files",
        action="append",
        default=[],
        metavar="LIST",
        help="a file with one PATH or WEIGHT,PATH on each line",
    )
    add("-o", "--output", required=True, metavar="FILE", help="where to write")
    add("--kind", choices=KINDS, default="instr", help="what the inputs are (%(default)s)")
    add("--rejected", metavar="FILE", help="where to list rejected inputs, as lines of JSON")
    add(
        "--max-rejected",
        type=_limit,
        default="100%",
        metavar="N|N%",
        help="fail if more inputs than this are rejected",
    )
    add(
        "--pgokit",
        default="pgokit",
        metavar="PROGRAM",
        help="the program on the executors: one of spark-submit's --files, or else on PATH",
    )
    add(
        "--shard-files",
        type=_between(1, _MOST_FILES_IN_A_RUN),
        default=1000,
        metavar="N",
        help="the most inputs that a task reads (%(default)s)",
    )
    add(
        "--shard-mib",
        type=_between(1, _MOST_SHARD_MIB),
        default=1024,
        metavar="N",
        help="the most MiB that a task reads, unless one input has more (%(default)s)",
    )
    add(
        "--fan-in",
        type=_between(2, _MOST_FILES_IN_A_RUN),
        default=32,
        metavar="N",
        help="the most results that a task adds up (%(default)s)",
    )
    add(
        "--staging",
        metavar="DIR",
        help="where to copy inputs whose names Spark cannot read (the output's folder)",
    )
    return parser


def _between(least: int, most: int) -> Callable[[str], int]:
    def number(text: str) -> int:
        if not least <= int(text) <= most:
            raise argparse.ArgumentTypeError(f"give a number from {least} to {most}")
        return int(text)

    return number


def _limit(text: str) -> Limit:
    if not re.fullmatch(r"[0-9]+|[0-9]+(\.[0-9]+)?%", text):
        raise argparse.ArgumentTypeError("give a number such as 3, or a share such as 2.5%")
    return Limit(Fraction(text.removesuffix("%")), text.endswith("%"))
