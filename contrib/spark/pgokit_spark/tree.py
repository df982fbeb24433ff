"""The tree of merges, as one Spark job. Scheduling and retries are Spark's.

    shards    0  1  2   3  4  5   6       Level.FIRST
              └──┼──┘   └──┼──┘   │
                 0         1      2       Level.MIDDLE, until one is left
                 └─────────┼──────┘
                           0              Level.LAST

Neighbours are merged in order, because a merge is not commutative. `treeReduce` would not do that.
"""

from collections.abc import Iterable, Mapping, Sequence

from pyspark import RDD, SparkContext

from .commands import Level
from .model import Input, Partial
from .reader import Reader
from .tasks import Tasks

_Placed = tuple[int, Partial]


def merge(
    context: SparkContext,
    tasks: Tasks,
    inputs: Sequence[Sequence[Input]],
    sources: Mapping[str, str],
    fan_in: int,
) -> Partial:
    """`inputs` has at least one shard, and `sources` says where Hadoop reads what it delivers."""
    reader = Reader(context)
    level = context.union([_first(reader, tasks, *it, sources) for it in enumerate(inputs)])
    while level.getNumPartitions() > 1:
        level = _middle(tasks, level, fan_in)
    [result] = level.mapPartitions(lambda it: [tasks.merge_partials(Level.LAST, it)]).collect()
    return result


def _first(
    reader: Reader,
    tasks: Tasks,
    place: int,
    shard: Sequence[Input],
    sources: Mapping[str, str],
) -> "RDD[_Placed]":
    own = {item.uri: sources[item.uri] for item in shard if item.uri in sources}
    contents = reader.read(own.values(), sum(item.size for item in shard if item.uri in own))
    return contents.mapPartitions(lambda it: [(place, tasks.merge_shard(shard, own, it))])


def _middle(tasks: Tasks, below: "RDD[_Placed]", fan_in: int) -> "RDD[_Placed]":
    def merge_group(place: int, group: Iterable[_Placed]) -> list[_Placed]:
        return [(place, tasks.merge_partials(Level.MIDDLE, group))]

    groups = -(-below.getNumPartitions() // fan_in)
    grouped = below.partitionBy(groups, lambda place: place // fan_in)
    return grouped.mapPartitionsWithIndex(merge_group)
