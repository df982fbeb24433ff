"""Which failures of pgokit reject an input, and which fail the task."""

from pathlib import Path

from pgokit_spark.commands import Commands, Level
from pgokit_spark.tool import LocalFile, Tool, ToolError

from .scratch import PGOKIT, ScratchTest, counters, stored


class ToolTest(ScratchTest):
    def merge(self, contents, kind="instr", flags=(), program=PGOKIT, output=None):
        """Returns the reason for each rejected input, by its number. None is a lost copy."""
        files = []
        for number, content in enumerate(contents):
            files.append(LocalFile(self.folder / f"{number}.input", f"host{number}"))
            if content is not None:
                self.write(files[-1].path.name, content)
        tool = Tool([program, *Commands(kind, flags).words(Level.FIRST, 1)], self.folder)
        _, reasons = tool.merge_valid(files, output or self.folder / "out")
        return {int(path.stem): reason for path, reason in reasons.items()}

    def test_every_bad_input_is_found_and_adds_nothing(self):
        for kind, words, good in [
            ("instr", ["merge"], stored("instr/clang-22/c-ir.profraw")),
            (
                "sample",
                ["merge", "--sample", "--extbinary-write-vtable-type-prof"],
                b"f:5:1\n 1: 5\n",
            ),
            ("bolt", ["merge-fdata"], b"1 f 1 1 f 2 0 5\n"),
            ("types", ["types", "save"], stored("types/saved/version-1.json")),
        ]:
            with self.subTest(kind):
                bad = {0: b"\0\1\2\3", 4: good[:-4], 5: b"\xff" * 64, 8: good[:-3]}
                reasons = self.merge([bad.get(number, good) for number in range(9)], kind)
                self.assertEqual(reasons.keys(), bad.keys())
                self.assertTrue(all(it and str(self.folder) not in it for it in reasons.values()))
                expected = self.direct(*words, *["1.input"] * 5)
                self.assertEqual((self.folder / "out").read_bytes(), expected)

    def test_fdata_without_counts_is_rejected_though_pgokit_succeeds(self):
        self.assertEqual(list(self.merge(["1 f 1 1 f 2 0 5\n", "no_lbr\n"], "bolt")), [1])

    def test_inputs_that_are_good_alone_but_conflict_fail_the_task(self):
        with self.assertRaisesRegex(ToolError, "host0 is branch fdata, but host2 is no_lbr"):
            self.merge(["1 f 1 1 f 2 0 5\n", "1 f 1 1 f 2 0 5\n", "no_lbr\n1 f 1 5\n"], "bolt")

    def test_a_failure_of_the_machine_or_the_flags_rejects_nothing(self):
        good = [counters(1)]
        panics = self.script("panics", 'echo "panicked on $*" >&2; exit 101')
        for message, arguments in [
            ("No space left", {"contents": good, "output": Path("/dev/full")}),
            ("host1: No such file", {"contents": [*good, None]}),
            ("exited with 101", {"contents": good, "program": panics}),
            ("absent", {"contents": good, "flags": ["--binary-file=absent"]}),
            ("--width", {"contents": good, "flags": ["--width=2"]}),
        ]:
            with self.subTest(message), self.assertRaisesRegex(ToolError, message):
                self.merge(**arguments)

    def test_an_unknown_flag_is_found_without_a_merge(self):
        def check(flag):
            Tool(
                [PGOKIT, *Commands("instr", [flag]).words(Level.LAST, 1)], self.folder
            ).check_flags()

        check("--sparse")
        with self.assertRaisesRegex(ToolError, "--sprase"):
            check("--sprase")
