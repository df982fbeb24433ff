"""Whole jobs, on one cluster that all share."""

import io
import json
import os
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from random import Random
from unittest import mock

from pgokit_spark import inputs, options, shards
from pgokit_spark.main import run
from pgokit_spark.model import JobError
from pgokit_spark.storage import Storage

from . import cluster, processes
from .scratch import PGOKIT, ScratchTest, counters, stored

# IPv4, the same within IPv6, and IPv6, as a little-endian kernel shows them.
LOOPBACK = {"0100007F", "0000000000000000FFFF00000100007F", "00000000000000000000000001000000"}


class ClusterTest(ScratchTest):
    @classmethod
    def setUpClass(cls):
        stack = ExitStack()
        cls.addClassCleanup(stack.close)
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        cls.context = stack.enter_context(cluster.cluster(folder))

    def merge(self, *words, flags=(), pgokit=PGOKIT, output=None):
        """Runs the job, and returns its output."""
        self.log = io.StringIO()
        files = ["-o", output or self.folder / "out", "--rejected", self.folder / "rejected"]
        words = [*words, *files, "--pgokit", pgokit, "--", *flags]
        run(self.context, options.parse([str(word) for word in words]), self.log)
        return (self.folder / "out").read_bytes()

    def rejected(self):
        """The kind and the reason for each name."""
        rows = map(json.loads, (self.folder / "rejected").read_text().splitlines())
        return {row["input"].rpartition("/")[2]: (row["kind"], row["reason"]) for row in rows}

    def test_a_killed_executor_changes_nothing(self):
        lines = []
        for number in range(12):
            name = f"instr/clang-22/{('c-ir', 'c-ir-run2', 'cpp-ir')[number % 3]}.profraw"
            lines.append(f"{number + 1},{self.write(f'in/{number}', stored(name))}\n")
        listed = self.write("list", "".join(lines))
        # The first task to add up results kills its executor. All shards are merged by then.
        once, killed = self.folder / "once", self.folder / "killed"
        kill = f'"{sys.executable}" "{processes.__file__}" {os.getpid()} > "{killed}"'
        body = f'case "$*" in *.partial*) mkdir "{once}" 2>/dev/null && {kill} && exit 9;; esac'
        cluster.wait_until(lambda: len(cluster.executors()) == 2)
        before, start = cluster.executors(), len(cluster.events(self.context))

        words = ["-f", listed, "--shard-files=2", "--fan-in=3"]
        merged = self.merge(*words, pgokit=self.script("killer", body))

        self.assertEqual(merged, self.direct("merge", "--shardable", "-f", listed))
        self.assertEqual(self.rejected(), {})
        victim = int(killed.read_text())
        self.assertIn(victim, before)
        self.assertFalse(processes.is_running(victim))
        events = cluster.events(self.context)[start:]
        [lost] = [it["Executor ID"] for it in events if it["Event"].endswith("ExecutorRemoved")]
        ends = [it for it in events if it["Event"] == "SparkListenerTaskEnd"]
        attempts = [
            (
                (it["Stage ID"], it["Task Info"]["Partition ID"]),
                it["Task Info"]["Executor ID"] == lost,
                it["Task End Reason"]["Reason"],
            )
            for it in ends
        ]
        redone = {task for task, on_lost, end in attempts if end == "Success" and not on_lost}
        # Both the task that it was running, and the shards whose results died with it.
        for reason in ("ExecutorLostFailure", "Success"):
            tasks = {task for task, on_lost, end in attempts if on_lost and end == reason}
            self.assertTrue(tasks and tasks <= redone, f"{reason}: {attempts}")

    def test_nothing_listens_beyond_loopback(self):
        self.context.parallelize(range(2), 2).map(str).collect()
        addresses = processes.listening_addresses(
            [os.getpid(), *processes.descendants(os.getpid())]
        )
        self.assertTrue(addresses)
        self.assertLessEqual(set(addresses), LOOPBACK)

    def test_odd_names_are_read_through_hadoop(self):
        with mock.patch.object(shards, "_is_read_in_place", return_value=False):
            self.test_odd_names_are_read_and_bad_inputs_listed()

    def test_inputs_merge_the_same_in_any_order_however_they_are_read(self):
        random, lines = Random(1), []
        for number in range(40):
            # Some are sent in several pieces.
            padding = "# padding\n" * random.choice([0, 0, 0, 30_000])
            path = self.write(f"in/{number}", counters(number).replace("\n\n", f"\n\n{padding}"))
            for root in random.choices(["", cluster.HADOOP_ROOT, cluster.HADOOP_ROOT], k=2):
                lines.append(f"{random.randint(1, 9)},{root}{path}\n")
        random.shuffle(lines)
        plain = self.write("plain", "".join(lines).replace(cluster.HADOOP_ROOT, ""))
        merged = self.merge("-f", self.write("list", "".join(lines)), "--shard-files=50")
        self.assertEqual(merged, self.direct("merge", "--shardable", "-f", plain))

    def test_a_local_file_is_held_to_the_checksum_that_hadoop_wrote(self):
        files, path = Storage(self.context)._open(f"file:{self.folder}/in")
        stream = files.create(path)
        stream.write(counters(1).encode())
        stream.close()
        with self.assertRaisesRegex(JobError, "Checksum error"):
            self.merge(self.write("in", counters(2)))

    def test_odd_names_are_read_and_bad_inputs_listed(self):
        names = ["a,b", "a b ", "{a,b}", "{", "[a]", "*", "?", "a\\b", "${user.name}", "%41#", "é"]
        names += ["-a", "a\nb", "_under", ".dot", "10:30", "x,y/{z}/1", "_x/1", "t:1/1"]
        for number, name in enumerate(names):
            self.write(f"in/{name}", counters(number))
        (self.folder / "in/x,y/loop").symlink_to(self.folder / "in")
        self.write("in/.pgokit-unfinished.tmp", counters(99))
        expected = self.direct("merge", "--shardable", "in")
        self.write("in/empty", "")
        self.write("in/cut", stored("instr/clang-22/c-ir.profraw")[:200])
        self.write("in/_junk", b"\0\1\2\3" * 9)

        absent = [self.folder / "absent", self.folder / "none/*.profraw"]
        hidden = [self.folder / "in/_*", self.folder / "in/.dot"]
        merged = self.merge(self.folder / "in", *hidden, *absent, "--shard-files=11")

        self.assertEqual(merged, expected)
        rejected = self.rejected()
        kinds = {"empty": "empty", "cut": "bad", "_junk": "bad"}
        kinds |= {"absent": "missing", "*.profraw": "missing"}
        self.assertEqual({name: kind for name, (kind, _) in rejected.items()}, kinds)
        self.assertIn("truncated", rejected["cut"][1])
        self.assertIn(f"rejected 5 of {len(names) + 5} inputs", self.log.getvalue())
        self.assertEqual({it.name for it in self.folder.iterdir()}, {"in", "out", "rejected"})

    def test_an_upload_in_progress_and_hidden_names_are_left_out(self):
        wanted = ["in/_day=1/b", "in/a"]
        hidden = ["in/c._COPYING_", "in/.d", "in/_SUCCESS", "in/_temporary/0/a", "in/.stage/a"]
        for number, name in enumerate(wanted + hidden):
            self.write(name, counters(number))
        for name in ("in", "in/*", "i?"):
            self.assertEqual(self.found(self.folder / name), (wanted, {}))
        self.assertEqual(self.found(self.folder / "in/.*"), (["in/.d", "in/.stage/a"], {}))

        # The upload ends between the listing and the reading.
        def finish_upload(*arguments):
            (self.folder / "in/c._COPYING_").rename(self.folder / "in/c")
            return cut(*arguments)

        cut = shards.cut
        with mock.patch.object(shards, "cut", finish_upload):
            merged = self.merge(self.folder / "in", "--max-rejected=0")
        self.assertEqual(merged, self.direct("merge", "--shardable", *wanted))
        self.assertRegex(self.log.getvalue(), r"left out \S*/in/.d and 4 more")

    def test_order_is_kept_and_flags_reach_their_level(self):
        # Each `f<n>` has one shape in input n and another in the next, and the first is kept.
        for n in range(5):
            self.write(f"in/{n}", f":ir\nf{n}\n1\n1\n5\n\nf{n - 1}\n1\n2\n3\n4\n\na\n1\n1\n{n}\n")
        self.write("in/5", stored("instr/clang-22/cpp-vtable.profraw"))
        self.write("in/6", ":ir\nunused\n1\n1\n0\n")
        self.context.addFile(str(self.write("renames", "a b\nb c\n")))
        flags = ["-r=renames", "--keep-vtable-symbols", "--sparse", "--indexed-version=13"]
        merged = self.merge(self.folder / "in", "--shard-files=2", "--fan-in=2", flags=flags)
        self.assertEqual(merged, self.direct("merge", "--shardable", "in", *flags))
        self.assertIn("counter mismatch", self.log.getvalue())

    def test_sample_profiles_are_reshaped_only_at_the_end(self):
        a, b = (self.write(n, stored(f"sample/lines-{n}.prof")) for n in "12")
        vtables = self.write("3", "main:10:1\n 1: 10\n 1: vtables _ZTV1A:7\n")
        flags = ["--text", "--sample-trim-cold-context", "--profile-summary-cutoff-cold=990000"]
        words = [a, vtables, f"--weighted-input=3,{b}"]
        merged = self.merge("--kind=sample", "--shard-files=2", *words, flags=flags)
        self.assertEqual(merged, self.direct("merge", "--sample", *words, *flags))
        self.assertIn(b"_ZTV1A", merged)

    def test_fdata_on_another_file_system(self):
        for host in range(3):
            self.write(f"h{host}/p.fdata", f"1 f 1 1 f {host % 2} 1 5\n")
        self.write("h0/other", "1 g 1 1 g 2 0 5\n")
        self.write("h0/blank.fdata", "# no counts\n")
        self.write("h1/torn.fdata", "1 f 1 1 f 0 0 1000\n1 f")
        self.write("out", "previous")
        root = f"{cluster.HADOOP_ROOT}{self.folder}"
        self.write("list", f"\ufeff# hosts\r\n7,{root}/h2/p.fdata\r\n\r\n{root}/h2/p.fdata")
        words = [f"--weighted-input=2,{root}/h[01]/*.fdata", "-f", f"{root}/list"]
        merged = self.merge("--kind=bolt", "--shard-files=4", *words, output=f"{root}/out")
        self.assertEqual(merged, b"1 f 1 1 f 0 10 50\n1 f 1 1 f 1 2 10\n")
        self.assertEqual(set(self.rejected()), {"blank.fdata", "torn.fdata"})

    def test_types_are_cut_only_at_the_end_and_an_earlier_output_is_no_input(self):
        names = ["cpp/default.profraw", "java/out/sites-jdk17-w8.methoddata.txt"]
        names += ["cpp/cap255.profraw"]
        paths = [
            self.write(f"in{number}", stored(f"types/{it}")) for number, it in enumerate(names)
        ]
        self.write("out", stored("types/saved/version-1.json"))
        merged = self.merge("--kind=types", "--shard-files=2", self.folder, flags=["--max-types=2"])
        self.assertEqual(merged, self.direct("types", "save", *paths, "--max-types=2"))

    def test_a_failure_leaves_the_previous_output(self):
        good, bad = self.write("good", counters(1)), self.write("bad", b"\0\1\2\3")
        self.write("out", "\0previous")
        crashes = self.script("crashes", 'case "$*" in *--help) ;; *) kill -9 $$;; esac')
        for words, pgokit, message in [
            ([good], crashes, "pgokit was killed by signal 9"),
            ([good, bad, "--max-rejected=49%"], PGOKIT, "1 of 2 inputs, more than"),
            ([bad], PGOKIT, "nothing to merge"),
            ([self.folder / "out", good], PGOKIT, "out: it is a rejected input too"),
        ]:
            with self.subTest(message), self.assertRaisesRegex(JobError, message):
                self.merge(*words, pgokit=pgokit)
            self.assertEqual((self.folder / "out").read_text(), "\0previous")

    def found(self, *words):
        """The driver's inputs and rejections, by their names in the test's folder."""
        chosen = options.parse([str(word) for word in ("-o", self.folder / "out", *words)])
        files, rejections, _ = inputs.collect(Storage(self.context), chosen)
        root = f"file:{self.folder}/"
        return (
            [it.uri.removeprefix(root) for it in files],
            {it.input.removeprefix(root): it.reason for it in rejections},
        )

    def test_an_earlier_output_is_no_input_by_any_link(self):
        for name in ("build/a", "build/merged", "build/rejected"):
            self.write(name, "x")
        (self.folder / "current").symlink_to("build")
        (self.folder / "build/latest").symlink_to("merged")
        for folder, other in [("build", "current"), ("current", "build")]:
            outputs = [f"-o={self.folder}/{other}/merged"]
            outputs += [f"--rejected={self.folder}/{other}/rejected"]
            for name in (folder, f"{folder}/*"):
                self.assertEqual(self.found(self.folder / name, *outputs), ([f"{folder}/a"], {}))

    def test_two_dots_go_up_from_the_target_of_a_link(self):
        for name in ("a", "builds/a", "builds/1/a"):
            self.write(name, "x")
        (self.folder / "current").symlink_to("builds/1")
        names = [f"{self.folder}/current/../a", f"file://{self.folder}/current/../[a]"]
        self.assertEqual(self.found(*names), (["builds/a"] * 2, {}))

    def test_nothing_is_passed_over_without_a_word(self):
        self.write("in/a", "x")
        (self.folder / "in/link").symlink_to("gone")
        rejected = {"in/link": "it is a link to nothing", "list": "the list names no input"}
        found = self.found(self.folder / "in", "-f", self.write("list", "# hosts\n"))
        self.assertEqual(found, (["in/a"], rejected))

        latin = self.write(os.fsdecode(b"in/caf\xe9"), "x")
        self.assertEqual(self.found(self.folder / "in/a*"), (["in/a"], {}))
        for words in ([latin.parent], [latin], ["-f", self.write("list", bytes(latin))]):
            with self.subTest(words), self.assertRaisesRegex(JobError, "in/caf.: .*UTF-8"):
                self.found(*words)

    def test_a_name_that_cannot_be_used_is_in_the_error(self):
        profile = self.write("raw", stored("instr/clang-22/c-ir.profraw"))
        for words, message in [
            ([self.folder / "a[1"], r"/a\[1: .*close each"),
            (["nowhere:/a"], "^nowhere:/a: .*set up for its file system"),
            (["-f", self.folder], f"^file:{self.folder}: .*give -f a file"),
            (["-f", self.folder / "absent"], "/absent: .*give -f a file"),
            (["-f", profile], "/raw: it is not text"),
        ]:
            with self.subTest(message), self.assertRaisesRegex(JobError, message):
                self.found(*words)

    def test_an_output_that_would_do_harm_is_refused_before_any_work(self):
        good, out = self.write("good", counters(1)), self.write("out", "previous")
        listed = self.write("list", str(good))
        os.mkfifo(self.folder / "pipe")
        (self.folder / "loop").symlink_to("loop")
        (self.folder / "link").symlink_to("out")
        cases = [
            (flag, name, message)
            for flag in ("-o", "--rejected")
            for name, message in [
                (".", "it is a folder"),
                ("new/", "it is a folder"),
                ("pipe", "it is a device or a pipe"),
                ("loop", "symbolic links"),
                ("good/under", "Not a directory"),
                ("list", "input.* too"),
            ]
        ]
        cases += [("--rejected", "good", "an input too"), ("--rejected", "link", "the output too")]
        for flag, name, message in cases:
            words = [f"-f={listed}", f"-o={out}", "--pgokit=absent", flag, f"{self.folder}/{name}"]
            expected = f"^file:{self.folder}.*{message}.*; give {flag} "
            with self.subTest(flag=flag, name=name), self.assertRaisesRegex(JobError, expected):
                run(self.context, options.parse(words), io.StringIO())
        self.assertTrue((self.folder / "pipe").is_fifo())
        contents = [it.read_text() for it in (good, out, listed)]
        self.assertEqual(contents, [counters(1), "previous", str(good)])

    def test_an_output_that_is_named_as_an_input_is_added_to(self):
        new, out = self.write("new", counters(1)), self.write("out", counters(2))
        expected = self.direct("merge", "--shardable", out, new)
        self.assertEqual(self.merge(out, new), expected)
