"""Cutting the inputs into shards, and reading each as one partition."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from pyspark import RDD, SparkContext
from pyspark.serializers import NoOpSerializer, PairDeserializer, UTF8Deserializer

from .model import Input
from .storage import Storage, temporary_name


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


@contextmanager
def readable(storage: Storage, inputs: Sequence[Input], staging: str) -> Iterator[dict[str, str]]:
    """For each input's URI, one at which Spark can read it.

    Hadoop's input formats pass over a file whose name starts with `.` or `_`, and fail on a path
    that has a colon. The driver copies those under `staging`, for as long as the job runs.
    """
    sources = {item.uri: item.uri for item in inputs}
    awkward = [uri for uri in sources if _is_awkward(uri)]
    folder = f"{staging.rstrip('/')}/{temporary_name()}"
    try:
        for number, uri in enumerate(awkward):
            sources[uri] = f"{folder}/{number}"
            storage.copy(uri, sources[uri])
        yield sources
    finally:
        if awkward:
            storage.delete(folder)


def _is_awkward(uri: str) -> bool:
    path = re.sub(r"^[^/]*(//[^/]*)?", "", uri)
    return ":" in path or path.rpartition("/")[2].startswith((".", "_"))


def read(context: SparkContext, uris: Iterable[str]) -> "RDD[tuple[str, bytes]]":
    """One partition that streams the URI and the content of each file, in no fixed order.

    This is `binaryFiles` with its paths set directly, since that splits its argument at commas.
    """
    jvm: Any = context._jvm
    configuration = jvm.org.apache.hadoop.conf.Configuration(context._jsc.hadoopConfiguration())
    # Hadoop splits this list at commas, and then takes each path for a glob.
    globs = (re.sub(r"[\\*?\[\]{}]", r"\\\g<0>", uri) for uri in dict.fromkeys(uris))
    paths = ",".join(re.sub(r"[\\,]", r"\\\g<0>", glob) for glob in globs)
    # A read of the setting expands `${name}`, which the escape before the brace prevents.
    configuration.set("mapreduce.input.fileinputformat.inputdir", paths)
    files = context._jsc.newAPIHadoopRDD(
        configuration,
        jvm.org.apache.spark.input.StreamInputFormat._java_lang_class,
        jvm.java.lang.String._java_lang_class,
        jvm.org.apache.spark.input.PortableDataStream._java_lang_class,
    )
    serializers: Any = (PairDeserializer, UTF8Deserializer, NoOpSerializer)
    pair, key, value = serializers
    return RDD(files.coalesce(1), context, pair(key(), value()))
