"""The job as users start it."""

import os
import subprocess
from pathlib import Path

from . import cluster
from .scratch import ScratchTest, stored


class SubmitTest(ScratchTest):
    def test_spark_submit_ships_the_program_and_the_files_that_flags_name(self):
        self.script("bin/pgokit", "")
        self.write("bin/app", stored("instr/clang-22/c-binary-correlate.bin"))
        self.write("in/a", stored("instr/clang-22/c-binary-correlate.profraw"))
        done = subprocess.run(
            [
                cluster.SPARK_HOME / "bin/spark-submit",
                "--master=local[1]",
                *(f"--conf={key}={value}" for key, value in cluster.SETTINGS.items()),
                "--files=bin/pgokit,bin/app",
                Path(__file__).parents[1] / "fleet_merge.py",
                *["in/a", "--weighted-input=2,in/a*", "-o", "out", "--", "--binary-file=app"],
            ],
            cwd=self.folder,
            env={**os.environ, **cluster.ENVIRONMENT, "SPARK_LOCAL_DIRS": str(self.folder)},
            capture_output=True,
        )
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        expected = self.direct("merge", "--weighted-input=3,in/a", "--binary-file=bin/app")
        self.assertEqual((self.folder / "out").read_bytes(), expected)
