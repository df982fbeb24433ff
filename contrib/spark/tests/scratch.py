"""A folder for one test, and the direct merge that it compares with."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

PGOKIT = os.environ["PGOKIT"]
TESTDATA = Path(__file__).resolve().parents[3] / "testdata"


class ScratchTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name).resolve()

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def script(self, name, body):
        """A stand-in for pgokit, which runs the real one unless `body` exits."""
        path = self.write(name, f'#!/bin/sh\n{body}\nexec "{PGOKIT}" "$@"\n')
        path.chmod(0o755)
        return path

    def direct(self, *words):
        done = subprocess.run([PGOKIT, *words, "-o", "-"], cwd=self.folder, capture_output=True)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout


def stored(name):
    return (TESTDATA / name).read_bytes()


def counters(number):
    """A text profile with a function of its own, and one that all share."""
    return f":ir\nshared\n1\n2\n{number}\n1\n\nonly{number}\n2\n1\n7\n"
