"""Bringing a shard's files from Hadoop to a task, as one partition.

This is `binaryFiles`, with its paths set directly, since it splits its argument at commas. The
rest of this module cuts what Spark spends on each file.
"""

import re
from collections.abc import Collection, Iterator
from functools import cached_property
from typing import Any, BinaryIO

from pyspark import RDD, SparkContext
from pyspark.serializers import Serializer, SpecialLengths

Content = tuple[str, Iterator[bytes]]
"""A file's URI, and its bytes in pieces, which must be used up before the next file is."""

# Small enough to stay in the processor's cache, and for the allocator to use its memory again.
_PIECE_SIZE = 120 << 10
# For each file, Spark serialises the paths of all the files in its split, and parses them again.
_FILES_PER_SPLIT = 16


class Reader:
    """Lives on the driver."""

    def __init__(self, context: SparkContext) -> None:
        jvm: Any = context._jvm
        self._context = context
        self._new_configuration = jvm.org.apache.hadoop.conf.Configuration
        self._classes = [
            jvm.org.apache.spark.input.StreamInputFormat._java_lang_class,
            jvm.java.lang.String._java_lang_class,
            jvm.org.apache.spark.input.PortableDataStream._java_lang_class,
        ]

    @cached_property
    def _configuration(self) -> Any:
        return _light_copy(self._context._jvm, self._context._jsc.hadoopConfiguration())

    def read(self, uris: Collection[str], size: int) -> "RDD[Content]":
        """One partition that streams each file, in no fixed order. `size` is their total."""
        if not uris:
            return self._context.parallelize([], 1)
        # Hadoop expands `${name}` in this list, splits it at commas, and takes each part for a
        # glob. The escape before a brace prevents the first too.
        globs = (re.sub(r"[\\*?\[\]{}]", r"\\\g<0>", uri) for uri in dict.fromkeys(uris))
        paths = ",".join(re.sub(r"[\\,]", r"\\\g<0>", glob) for glob in globs)
        configuration = self._new_configuration(self._configuration)
        configuration.set("mapreduce.input.fileinputformat.inputdir", paths)
        split_size = 1 + size * _FILES_PER_SPLIT // len(uris)
        configuration.set("mapreduce.input.fileinputformat.split.maxsize", str(split_size))
        files = self._context._jsc.newAPIHadoopRDD(configuration, *self._classes)
        return RDD(files.coalesce(1), self._context, Pieces())


def _light_copy(jvm: Any, configuration: Any) -> Any:
    """The settings that a file system may read, without the notes on where each came from.

    Spark serialises the configuration for each file, and Hadoop runs gzip on each such note. Only
    a setting that is read from the serialised form can have none.
    """
    settings = []
    for setting in configuration.iterator():
        name = setting.getKey()
        is_unused = name.startswith(("mapred", "yarn.")) and any(
            source.endswith("-default.xml")
            for source in configuration.getPropertySources(name) or ()
        )
        if not is_unused:
            settings.append((name, setting.getValue()))

    io = jvm.org.apache.hadoop.io
    out, write_text = io.DataOutputBuffer(), io.Text.writeString
    io.WritableUtils.writeVInt(out, len(settings))
    for name, value in settings:
        write_text(out, name)
        write_text(out, value)
        out.writeInt(0)
    copy = jvm.org.apache.hadoop.conf.Configuration(False)
    copy.readFields(jvm.java.io.DataInputStream(jvm.java.io.ByteArrayInputStream(out.getData())))
    return copy


class Pieces(Serializer):
    """Reads what the JVM sends: a URI and then the content, each after its length."""

    def load_stream(self, stream: BinaryIO) -> Iterator[Content]:
        while (length := _length(stream)) != SpecialLengths.END_OF_DATA_SECTION:
            uri = _exactly(stream, length).decode()
            yield uri, _pieces(stream, _length(stream))


def _pieces(stream: BinaryIO, size: int) -> Iterator[bytes]:
    for start in range(0, size, _PIECE_SIZE):
        yield _exactly(stream, min(_PIECE_SIZE, size - start))


def _length(stream: BinaryIO) -> int:
    return int.from_bytes(_exactly(stream, 4), "big", signed=True)


def _exactly(stream: BinaryIO, size: int) -> bytes:
    content = stream.read(size)
    if len(content) != size:
        raise EOFError("Spark stopped sending in the middle of a shard")
    return content
