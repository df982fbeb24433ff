"""Cutting the inputs into shards, and reading each as one partition."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from pyspark import RDD, SparkContext
from pyspark.serializers import NoOpSerializer, PairDeserializer, UTF8Deserializer

from .model import Input
from .storage import Storage, naming, temporary_name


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
            with naming(
                uri, f"check that it can be read, and that --staging {staging} can be written"
            ):
                storage.copy(uri, sources[uri])
        yield sources
    finally:
        if awkward:
            storage.delete(folder)


def _is_awkward(uri: str) -> bool:
    path = re.sub(r"^[^/]*(//[^/]*)?", "", uri)
    return ":" in path or path.rpartition("/")[2].startswith((".", "_"))


class Reader:
    """`binaryFiles` with its paths set directly, since that splits its argument at commas."""

    def __init__(self, context: SparkContext) -> None:
        jvm: Any = context._jvm
        self._context = context
        self._new_configuration = jvm.org.apache.hadoop.conf.Configuration
        self._classes = [
            jvm.org.apache.spark.input.StreamInputFormat._java_lang_class,
            jvm.java.lang.String._java_lang_class,
            jvm.org.apache.spark.input.PortableDataStream._java_lang_class,
        ]
        # For each file, Spark copies the configuration and runs gzip once for each setting in it.
        # Most are defaults of MapReduce and YARN, which no file system reads.
        whole = context._jsc.hadoopConfiguration()
        self._configuration = self._new_configuration(False)
        for setting in whole.iterator():
            name = setting.getKey()
            is_unused = name.startswith(("mapred", "yarn.")) and any(
                source.endswith("-default.xml") for source in whole.getPropertySources(name) or ()
            )
            if not is_unused:
                self._configuration.set(name, setting.getValue())

    def read(self, uris: Iterable[str]) -> "RDD[tuple[str, bytes]]":
        """One partition that streams the URI and the content of each file, in no fixed order."""
        # Hadoop expands `${name}` in this list, splits it at commas, and takes each part for a
        # glob. The escape before a brace prevents the first too.
        globs = (re.sub(r"[\\*?\[\]{}]", r"\\\g<0>", uri) for uri in dict.fromkeys(uris))
        paths = ",".join(re.sub(r"[\\,]", r"\\\g<0>", glob) for glob in globs)
        configuration = self._new_configuration(self._configuration)
        configuration.set("mapreduce.input.fileinputformat.inputdir", paths)
        files = self._context._jsc.newAPIHadoopRDD(configuration, *self._classes)
        # PySpark gives these classes no types.
        serializers: Any = (PairDeserializer, UTF8Deserializer, NoOpSerializer)
        pair, key, value = serializers
        return RDD(files.coalesce(1), self._context, pair(key(), value()))
