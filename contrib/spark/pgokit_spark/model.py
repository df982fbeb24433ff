"""The values that pass between the driver and the tasks."""

from dataclasses import dataclass
from typing import Literal


class JobError(Exception):
    """A reason to stop that the driver can put in one line."""


@dataclass(frozen=True)
class Input:
    """A file that exists and is not empty."""

    uri: str
    size: int
    weight: int


@dataclass(frozen=True)
class Rejection:
    """An input that adds nothing to the result."""

    input: str
    kind: Literal["bad", "empty", "missing"]
    reason: str


@dataclass(frozen=True)
class Partial:
    """The merge of consecutive inputs.

    Rejections and warnings travel with it, since an accumulator would count a retried task twice.
    """

    span: tuple[str, str]
    """The first input and the last."""
    profile: bytes | None
    """None if every input was rejected."""
    rejections: list[Rejection]
    warnings: list[str]
