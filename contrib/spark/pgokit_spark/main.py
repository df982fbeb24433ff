"""The driver: find the inputs, run the tree, and write what comes of it."""

import json
import sys
import tempfile
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TextIO

from py4j.protocol import Py4JJavaError
from pyspark import SparkConf, SparkContext

from . import inputs, options, outputs, shards, tree
from .model import JobError, Partial, Rejection
from .options import Options
from .storage import Storage, naming
from .tasks import Tasks

_REJECTIONS_SHOWN = 100
_WRITE_ADVICE = "check the space and the permissions of its folder"


def main(words: Sequence[str]) -> int:
    """Returns the exit status."""
    try:
        chosen = options.parse(words)
        with session(SparkConf()) as context:
            run(context, chosen, sys.stderr)
    except (JobError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    return 0


@contextmanager
def session(configuration: SparkConf) -> Iterator[SparkContext]:
    """A context whose executors can import this package."""
    configuration.setIfMissing("spark.app.name", "pgokit fleet merge")
    package = Path(__file__).parent
    with tempfile.TemporaryDirectory() as folder, SparkContext(conf=configuration) as context:
        # If it is not a folder, it came in an archive through --py-files, which they have too.
        if package.is_dir():
            archive = Path(folder, f"{package.name}.zip")
            with zipfile.ZipFile(archive, "w", strict_timestamps=False) as out:
                for module in package.glob("*.py"):
                    out.write(module, f"{package.name}/{module.name}")
            context.addPyFile(str(archive))
        yield context


def run(context: SparkContext, chosen: Options, log: TextIO) -> None:
    """Runs one merge. The output is written last, and only if all else has succeeded."""
    try:
        _run(context, chosen, log)
    except Py4JJavaError as error:
        # The message of a failed job holds the task's own, and then pages of Scala frames.
        lines = error.java_exception.toString().splitlines()
        raise JobError("\n".join(it for it in lines if not it.startswith("\t"))) from error


def _run(context: SparkContext, chosen: Options, log: TextIO) -> None:
    storage = Storage(context)
    _warn_of_locale(storage, log)
    lists = [storage.qualify(name) for name in chosen.input_files]
    output = outputs.check(storage, chosen.output, "-o")
    outputs.protect(output, "-o", "a list of inputs", lists)
    report = chosen.rejected and outputs.check(storage, chosen.rejected, "--rejected")
    files, rejections, hidden = inputs.collect(storage, chosen)
    files = shards.without_companions(files)
    if hidden:
        more = f" and {len(hidden) - 1} more" if len(hidden) > 1 else ""
        print(f"note: left out {hidden[0]}{more}, as hidden or still being copied", file=log)
    if report:
        outputs.protect(report, "--rejected", "the output", [output])
        outputs.protect(report, "--rejected", "an input", [*lists, *(it.uri for it in files)])
    total = len(files) + len(rejections)

    result = Partial(("", ""), None, [], [])
    # What is missing or empty may be too much already.
    if files and chosen.max_rejected.allows(len(rejections), total):
        staging = storage.qualify(chosen.staging) if chosen.staging else output.rpartition("/")[0]
        with shards.readable(storage, files, staging) as sources:
            parts = shards.cut(files, chosen.shard_files, chosen.shard_mib << 20)
            tasks = Tasks(chosen.pgokit, chosen.commands)
            result = tree.merge(context, tasks, parts, sources, chosen.fan_in)
    rejections += result.rejections

    _report(result.warnings, rejections, log)
    if report:
        lines = "".join(json.dumps(asdict(rejection)) + "\n" for rejection in rejections)
        with naming(report, _WRITE_ADVICE):
            storage.replace(report, lines.encode())
    tally = f"rejected {len(rejections)} of {total} inputs"
    if not chosen.max_rejected.allows(len(rejections), total):
        raise JobError(f"{tally}, more than --max-rejected allows; {output} was not written")
    if result.profile is None:
        raise JobError(f"{tally}, which leaves nothing to merge; {output} was not written")
    # An earlier output that is named as an input holds counts that may be nowhere else.
    bad = (it.input for it in rejections if it.kind == "bad")
    outputs.protect(output, "-o", "a rejected input", bad)
    with naming(output, _WRITE_ADVICE):
        storage.replace(output, result.profile)
    print(f"wrote {output}; {tally}", file=log)


def _warn_of_locale(storage: Storage, log: TextIO) -> None:
    if not storage.has_utf8_names:
        print(
            "warning: in this locale, Java cannot open local files whose names are not ASCII; "
            "set LC_ALL=C.UTF-8",
            file=log,
        )


def _report(warnings: Sequence[str], rejections: Sequence[Rejection], log: TextIO) -> None:
    for warning in warnings:
        print(warning, file=log)
    for rejection in rejections[:_REJECTIONS_SHOWN]:
        print(f"rejected: {rejection.input}: {rejection.reason}", file=log)
    if len(rejections) > _REJECTIONS_SHOWN:
        more = len(rejections) - _REJECTIONS_SHOWN
        print(f"rejected: {more} more, which --rejected lists", file=log)
