"""The CPU time that the job takes for each input, as rows of a Markdown table.

`cargo xtask bench fleet` runs this as `python -m tests.benchmark PGOKIT FEW MANY`, where the last
two are folders of profiles. Spark runs on two cores with its default settings. A first job on FEW
starts everything, and then MANY is merged through each file system.
"""

import io
import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from pyspark import SparkConf

from pgokit_spark import options
from pgokit_spark.main import run, session

from . import cluster, processes


def spent():
    """CPU seconds so far. Spark keeps its Python workers, and they wait for pgokit."""
    seconds = Counter()
    for pid in [os.getpid(), *processes.descendants(os.getpid())]:
        own, children = processes.cpu_seconds(pid)
        if Path(f"/proc/{pid}/comm").read_text() == "java\n":
            seconds["JVM"] += own + children
        else:
            seconds.update({"Python": own, "pgokit": children * (pid != os.getpid())})
    return seconds


def main(pgokit, few, many):
    os.environ.update(cluster.ENVIRONMENT)
    settings = {key: it for key, it in cluster.SETTINGS.items() if "JavaOptions" not in key}
    configuration = SparkConf().setAll(list(settings.items())).setMaster("local[2]")
    print("| Job | Inputs | JVM, CPU s | Python, CPU s | pgokit, CPU s | CPU ms an input |")
    print("|---|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch, session(configuration) as context:
        output, before = Path(scratch, "output"), Counter()
        for job, root, folder in [
            ("The first, with Spark's start", cluster.HADOOP_ROOT, few),
            ("Through Hadoop", cluster.HADOOP_ROOT, many),
            ("From a mounted folder", "", many),
        ]:
            words = [f"{root}{folder}", f"--output={output}", f"--pgokit={pgokit}"]
            run(context, options.parse(words), io.StringIO())
            seconds, inputs = spent() - before, len(list(Path(folder).iterdir()))
            cells = " | ".join(f"{seconds[name]:.1f}" for name in ("JVM", "Python", "pgokit"))
            print(f"| {job} | {inputs} | {cells} | {1000 * seconds.total() / inputs:.1f} |")
            direct = subprocess.check_output([pgokit, "merge", "--shardable", folder, "-o", "-"])
            if output.read_bytes() != direct:
                sys.exit(f"the job's output for {folder} differs from that of a direct merge")
            before = spent()


if __name__ == "__main__":
    main(*sys.argv[1:])
