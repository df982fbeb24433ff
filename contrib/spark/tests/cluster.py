"""A local cluster with two executors, which listens on loopback only."""

import json
import os
import shutil
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pyspark
from pyspark import SparkConf, SparkContext

from pgokit_spark.main import session

from . import processes

SPARK_HOME = Path(pyspark.__file__).parent
# The local root, under a name that only Hadoop can open.
HADOOP_ROOT = "viewfs://fleet/root"
ENVIRONMENT = {
    "LC_ALL": "C.UTF-8",
    "PYSPARK_PYTHON": sys.executable,
    "SPARK_HOME": str(SPARK_HOME),
    "SPARK_LOCAL_HOSTNAME": "localhost",
    "SPARK_LOCAL_IP": "127.0.0.1",
    # The worker needs this to start an executor from pip's layout.
    "SPARK_SCALA_VERSION": "2.13",
}
# These JVMs are too short-lived to gain from more compilers or collectors.
_QUICK_JVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
SETTINGS = {
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.extraJavaOptions": _QUICK_JVM,
    "spark.driver.host": "127.0.0.1",
    "spark.executor.extraJavaOptions": _QUICK_JVM,
    "spark.executor.memory": "512m",
    "spark.hadoop.fs.viewfs.mounttable.fleet.link./root": "file:///",
    "spark.locality.wait": "0",
    "spark.log.level": "OFF",
    "spark.master.rest.enabled": "false",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
}


@contextmanager
def cluster(folder):
    os.environ.update(ENVIRONMENT, SPARK_LOCAL_DIRS=str(folder))
    settings = {
        **SETTINGS,
        "spark.master": "local-cluster[2,1,512]",
        "spark.eventLog.compress": "false",
        "spark.eventLog.dir": str(folder),
        "spark.eventLog.enabled": "true",
        "spark.eventLog.rolling.enabled": "false",
        "spark.scheduler.minRegisteredResourcesRatio": "1",
        "spark.cores.max": "2",
    }
    application = None
    try:
        with session(SparkConf().setAll(list(settings.items()))) as context:
            application = context.applicationId
            yield context
    finally:
        # The JVM ends when its standard input does.
        if gateway := SparkContext._gateway:
            gateway.shutdown()
            gateway.proc.stdin.close()
            gateway.proc.wait()
        if application:
            shutil.rmtree(SPARK_HOME / "work" / application, ignore_errors=True)


def executors():
    return list(filter(processes.is_executor, processes.descendants(os.getpid())))


def events(context):
    """All that Spark has logged. It flushes the log at the end of each job."""
    context._jsc.sc().listenerBus().waitUntilEmpty()
    folder = Path(context.getConf().get("spark.eventLog.dir"))
    [log] = folder.glob(f"{context.applicationId}*")
    return [json.loads(line) for line in log.read_text().split("\n")[:-1]]


def wait_until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"still false after {seconds} s: {condition}")
        time.sleep(0.1)
