"""What the driver decides without Spark."""

import io
from contextlib import redirect_stderr
from unittest import mock

from pgokit_spark import options, shards, storage, tasks
from pgokit_spark.commands import Commands, Level
from pgokit_spark.inputs import parse_list
from pgokit_spark.model import Input, JobError
from pgokit_spark.reader import Pieces

from .scratch import ScratchTest


class DriverTest(ScratchTest):
    def test_a_list_reads_as_pgokit_reads_it(self):
        for name in ("a", "b,c", "d é"):
            self.write(name, "")
        text = "# hosts\n\n a \n3,b,c\nb,c\n18446744073709551615 , d é"
        for content in [
            text.encode(),
            text.replace("\n", "\r").encode(),
            text.replace("\n", "\r\n").encode("utf-8-sig"),
            text.replace("\n", "\r\n").encode("utf-16"),
        ]:
            self.write("list", content)
            expected = self.direct("merge", "-f", "list", "--dump-input-file-list").decode()
            found = "".join(f"{weight},{path}\n" for weight, path in parse_list(content, "list"))
            self.assertEqual(found, expected)

    def test_a_wrong_weight_is_refused_by_line(self):
        for line in ("0,a", "-1,a", "1.5,a", ",a", "2,", "18446744073709551616,a"):
            with self.subTest(line), self.assertRaisesRegex(JobError, "list:2: "):
                list(parse_list(f"a\n{line}\n".encode(), "list"))

    def test_an_empty_name_or_a_dash_is_refused(self):
        for name, message in [("", "a name is empty"), ("-", "no standard input")]:
            for flag in ([], ["-o"], ["-f"], ["--rejected"], ["--staging"]):
                with redirect_stderr(io.StringIO()) as log, self.assertRaises(SystemExit):
                    options.parse(["a", "-o", "out", *flag, name])
                self.assertIn(message, log.getvalue())

    def test_a_shard_is_bounded_by_files_and_by_bytes(self):
        inputs = [Input("", size, 1) for size in (1, 1, 1, 1, 9, 1, 50, 1)]
        sizes = [[it.size for it in shard] for shard in shards.cut(inputs, 3, 10)]
        self.assertEqual(sizes, [[1, 1, 1], [1, 9], [1], [50], [1]])

    def test_a_companion_is_left_out_only_if_pgokit_reads_it_with_its_profile(self):
        here = f"file:{self.folder}"
        kept = [f"{here}/a", f"{here}/b.pgokit-live", "hdfs:/c", "hdfs:/c.pgokit-live"]
        files = [Input(uri, 1, 1) for uri in [*kept, f"{here}/a.pgokit-live"]]
        self.assertEqual([item.uri for item in shards.without_companions(files)], kept)

    def test_a_file_that_does_not_reach_its_task_is_an_error(self):
        remote, gone = "hdfs://fleet/a", f"file:{self.folder}/gone"
        with self.assertRaisesRegex(OSError, f"Spark did not deliver {remote}"):
            tasks._gather(self.folder, [Input(remote, 1, 1)], {remote: remote}, [])
        with self.assertRaisesRegex(OSError, f"{gone} is gone"):
            tasks._gather(self.folder, [Input(gone, 1, 1)], {}, [])

    def test_content_that_is_cut_short_is_an_error(self):
        def load(sent):
            return [(uri, b"".join(it)) for uri, it in Pieces().load_stream(io.BytesIO(sent))]

        whole = b"\0\0\0\1a\0\0\0\2bc\xff\xff\xff\xff"
        self.assertEqual(load(whole), [("a", b"bc")])
        for length in range(len(whole)):
            self.assertRaises(EOFError, load, whole[:length])

    def test_each_flag_goes_to_its_levels(self):
        for kind, flag, expected in [
            ("instr", "-sparse=true", [Level.LAST]),
            ("instr", "--debug-info=app", [Level.FIRST]),
            ("sample", "--use-md5", [Level.LAST]),
            ("sample", "--binary", [Level.LAST]),
            ("sample", "-gen-partial-profile", [Level.FIRST, Level.MIDDLE, Level.LAST]),
            ("types", "--binary=app", [Level.FIRST, Level.LAST]),
        ]:
            commands, levels = Commands(kind, [flag]), (Level.FIRST, Level.MIDDLE, Level.LAST)
            self.assertEqual([it for it in levels if flag in commands.words(it, 1)], expected)

    def test_only_the_last_merge_cuts_a_site_to_255_values(self):
        commands, levels = Commands("instr", []), (Level.FIRST, Level.MIDDLE, Level.LAST)
        keeps = ["--keep-all-values" in commands.words(level, 1) for level in levels]
        self.assertEqual(keeps, [True, True, False])

    def test_words_that_would_bypass_the_job_are_refused(self):
        for flags in (["--binary-file", "app"], ["-o=x"], ["--failure-mode=warn"], ["--"]):
            with self.subTest(flags), self.assertRaises(JobError):
                Commands("instr", flags)

    def test_a_local_output_is_replaced_whole_or_not_at_all(self):
        output = self.write("out", "previous")
        output.chmod(0o640)
        with mock.patch("os.fsync", side_effect=OSError("full")), self.assertRaises(OSError):
            storage._replace_local(output, b"next")
        self.assertEqual((list(self.folder.iterdir()), output.read_text()), ([output], "previous"))

        self.write(".out.crc", "of the previous content")
        storage._replace_local(output, b"next")
        self.assertEqual((list(self.folder.iterdir()), output.read_text()), ([output], "next"))
        self.assertEqual(output.stat().st_mode & 0o777, 0o640)
