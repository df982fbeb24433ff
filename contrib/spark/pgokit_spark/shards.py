"""Cutting the inputs into shards, and choosing how each file reaches its task."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from .model import Input
from .storage import Storage, checksum_file, identity, local_path, naming, temporary_name

# What pgokit's runtime adds to the name of a profile, for the counts that are not in it yet.
_COMPANION = ".pgokit-live"


def cut(inputs: Iterable[Input], most_files: int, most_bytes: int) -> list[list[Input]]:
    """Runs of consecutive inputs. One that is larger than `most_bytes` is alone."""
    shards: list[list[Input]] = []
    size = 0
    for item in inputs:
        if not shards or len(shards[-1]) == most_files or size + item.size > most_bytes:
            shards.append([])
            size = 0
        shards[-1].append(item)
        size += item.size
    return shards


def without_companions(inputs: Sequence[Input]) -> list[Input]:
    """Leaves out each `NAME.pgokit-live` that pgokit will find by itself, beside `NAME`."""
    if not any(item.uri.endswith(_COMPANION) for item in inputs):
        return list(inputs)
    found = {identity(item.uri) + _COMPANION for item in inputs if _is_read_in_place(item.uri)}
    return [item for item in inputs if identity(item.uri) not in found]


@contextmanager
def readable(storage: Storage, inputs: Sequence[Input], staging: str) -> Iterator[dict[str, str]]:
    """For the URI of each input that Hadoop must deliver, one at which Spark can read it.

    Hadoop's input formats pass over a file whose name starts with `.` or `_`, and fail on a path
    that has a colon. The driver copies those under `staging`, for as long as the job runs.
    """
    sources = {item.uri: item.uri for item in inputs if not _is_read_in_place(item.uri)}
    awkward = [uri for uri in sources if _is_awkward(uri)]
    folder = f"{staging.rstrip('/')}/{temporary_name()}"
    try:
        for number, uri in enumerate(awkward):
            sources[uri] = f"{folder}/{number}"
            with naming(
                uri, f"check that it can be read, and that --staging {staging} can be written"
            ):
                storage.copy(uri, sources[uri])
        yield sources
    finally:
        if awkward:
            storage.delete(folder)


def _is_read_in_place(uri: str) -> bool:
    """pgokit opens a file on a mounted file system itself, unless Hadoop has a checksum for it."""
    local = local_path(uri)
    return local is not None and (_is_awkward(uri) or not os.path.lexists(checksum_file(local)))


def _is_awkward(uri: str) -> bool:
    path = re.sub(r"^[^/]*(//[^/]*)?", "", uri)
    return ":" in path or path.rpartition("/")[2].startswith((".", "_"))
