"""Running pgokit on an executor, and telling a bad input from a failure of anything else."""

import os
import re
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path


class ToolError(Exception):
    """pgokit failed, and no one input is to blame. It fails the task."""


@dataclass(frozen=True)
class LocalFile:
    """An input or a result, as a copy or a link in the task's own folder."""

    path: Path
    label: str
    """What messages call it."""
    weight: int = 1


@dataclass(frozen=True)
class _Run:
    status: int
    lines: list[str]
    """Of standard error."""

    def about(self, file: LocalFile) -> list[str]:
        return [line for line in self.lines if str(file.path) in line]

    def skipped(self, file: LocalFile) -> bool:
        """`merge-fdata` has no flag that makes it fail on an input that holds no counts."""
        return any(line.startswith(f"warning: {file.path}: skipped") for line in self.lines)

    def may_be_due_to_inputs(self) -> bool:
        """A crash has another status. A local copy that cannot be read is the machine's fault."""
        is_system_error = any(re.search(r"\(os error \d+\)", line) for line in self.lines)
        return self.status in (0, 1) and not is_system_error


@dataclass(frozen=True)
class Tool:
    """One pgokit command. No file's path may be part of another's."""

    command: Sequence[str]
    folder: Path
    """Where relative paths in its flags start."""

    def check_flags(self) -> None:
        """Fails if pgokit does not know them."""
        self._require(self._start(["--help"]), [])

    def merge(self, files: Sequence[LocalFile], output: Path) -> list[str]:
        """Returns the warnings."""
        return self._require(self._run(files, output), files)

    def merge_valid(
        self, files: Sequence[LocalFile], output: Path
    ) -> tuple[list[str], dict[Path, str]]:
        """Merges the files that pgokit accepts alone, if there are any.

        Returns the warnings, and the reason for each file that was left out.
        """
        run = self._run(files, output)
        reasons = self._blame(files, run)
        if not reasons:
            return self._require(run, files), {}
        valid = [file for file in files if file.path not in reasons]
        return self.merge(valid, output) if valid else [], reasons

    def _blame(self, files: Sequence[LocalFile], run: _Run) -> dict[Path, str]:
        """The files of a run that fail alone, with a message that names them."""
        if run.status == 0 and not any(run.skipped(file) for file in files):
            return {}
        named = {file.path for file in files if run.about(file)}
        if not named or not run.may_be_due_to_inputs():
            raise _error(run, files)
        if len(files) == 1:
            lines = _relabel(run.about(files[0]), files)
            prefix = rf"^\w+: ({re.escape(files[0].label)}: )?"
            return {files[0].path: "; ".join(re.sub(prefix, "", line) for line in lines)}

        # pgokit may have stopped at the first bad file. Halving the rest bounds the rereading.
        rest = [file for file in files if file.path not in named]
        parts = [[file] for file in files if file.path in named]
        parts += [rest[: len(rest) // 2], rest[len(rest) // 2 :]]
        reasons: dict[Path, str] = {}
        for part in filter(None, parts):
            # With nothing written, a full disk cannot be the cause.
            reasons |= self._blame(part, self._run(part, Path(os.devnull)))
        return reasons

    def _run(self, files: Sequence[LocalFile], output: Path) -> _Run:
        inputs = [f"--weighted-input={file.weight},{file.path}" for file in files]
        return self._start([*inputs, f"--output={output}"])

    def _start(self, words: Sequence[str]) -> _Run:
        done = subprocess.run(
            [*self.command, *words],
            cwd=self.folder,
            env={**os.environ, "NO_COLOR": "1"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            check=False,
        )
        return _Run(done.returncode, done.stderr.decode(errors="replace").splitlines())

    @staticmethod
    def _require(run: _Run, files: Sequence[LocalFile]) -> list[str]:
        if run.status != 0:
            raise _error(run, files)
        return _relabel(run.lines, files)


def _error(run: _Run, files: Sequence[LocalFile]) -> ToolError:
    how = f"was killed by signal {-run.status}" if run.status < 0 else f"exited with {run.status}"
    return ToolError("\n".join([f"pgokit {how}", *_relabel(run.lines, files)]))


def _relabel(lines: list[str], files: Sequence[LocalFile]) -> list[str]:
    if not files:
        return lines
    labels = {str(file.path): file.label for file in files}
    paths = re.compile("|".join(map(re.escape, labels)))
    return [paths.sub(lambda match: labels[match[0]], line) for line in lines]
