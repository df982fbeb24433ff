"""What Linux says about the processes under one.

As a program, it kills the executor that it runs under, if that descends from the given process.
"""

import os
import signal
import sys
from contextlib import suppress
from pathlib import Path


def _status(pid):
    """The state, the parent's id and the rest, or nothing if the process has gone."""
    with suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return []


def is_running(pid):
    return _status(pid)[:1] not in ([], ["Z"])


def cpu_seconds(pid):
    """Its own, and those of the children that it has waited for."""
    times = [int(ticks) / os.sysconf("SC_CLK_TCK") for ticks in _status(pid)[11:15]]
    return sum(times[:2]), sum(times[2:])


def ancestors(pid):
    while (status := _status(pid)) and (pid := int(status[1])):
        yield pid


def descendants(root):
    everyone = (int(path.name) for path in Path("/proc").glob("[0-9]*"))
    return [pid for pid in everyone if root in ancestors(pid)]


def is_executor(pid):
    with suppress(OSError):
        words = Path(f"/proc/{pid}/cmdline").read_bytes().split(b"\0")
        return b"org.apache.spark.executor.CoarseGrainedExecutorBackend" in words
    return False


def listening_addresses(pids):
    """The address of each TCP socket on which these listen, in the kernel's hexadecimal."""
    open_files = set()
    for pid in pids:
        with suppress(OSError):
            for descriptor in Path(f"/proc/{pid}/fd").iterdir():
                with suppress(OSError):
                    open_files.add(str(descriptor.readlink()))
    tables = [path.read_text() for path in Path("/proc/net").glob("tcp*")]
    rows = [line.split() for table in tables for line in table.splitlines()[1:]]
    listening = [row for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in open_files]
    return [row[1].partition(":")[0] for row in listening]


if __name__ == "__main__":
    executor = next(filter(is_executor, ancestors(os.getpid())))
    if int(sys.argv[1]) not in ancestors(executor):
        sys.exit("the executor is not the test's own")
    print(executor, flush=True)
    os.kill(executor, signal.SIGKILL)
