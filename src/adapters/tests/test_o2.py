"""Tests driftlock-o2 against a mock of ca, which replays what the real one has printed."""

import csv
import re
import struct
import subprocess
import sys
import tarfile
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).parents[3]
REPLAY = 'cp "$here/replay" CPU.out; echo "Total Wall Time: 1 us"'


class Adapter(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory(prefix="a folder's $name ")
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)
        with tarfile.open(ROOT / "fixtures/o2/ca-output.tar.xz") as archive:
            for member in archive:
                (self.folder / member.name).write_bytes(archive.extractfile(member).read())
        for name in ("tpctransform.dump", "tpctransformhelper.dump"):
            (self.folder / name).touch()
        self.event = self.folder / "event.0.dump"
        self.table = self.folder / "table.csv"

    def adapt(self, stage, *options, mock=REPLAY, edit=str):
        (self.folder / "replay").write_text(edit((self.folder / f"{stage}.out").read_text()))
        ca = self.folder / "ca"
        ca.write_text(f'#!/bin/sh\nhere=$(dirname "$0")\necho "$@" >"$here/options"\n{mock}\n')
        ca.chmod(0o755)
        adapter = [sys.executable, ROOT / "src/adapters/driftlock-o2", "--ca", "./ca"]
        command = [*adapter, stage, self.event, self.table, *options]
        return subprocess.run(command, cwd=self.folder, capture_output=True, text=True)

    def column(self, name):
        return [row[name] for row in csv.DictReader(self.table.read_text().splitlines())]

    def true_tracks(self):
        return sorted((self.folder / "tracks.txt").read_text().splitlines())

    def assert_fails(self, result, status, words):
        self.assertEqual(result.returncode, status, result.stderr)
        self.assertIn(words, result.stderr)
        self.assertFalse(self.table.exists())

    def test_clusters_of_several_fragments_come_once_and_in_order(self):
        self.assertEqual(self.adapt("clustering").stderr, "")
        self.assertEqual(self.table.read_text(), (self.folder / "clusters.csv").read_text())

    def test_sector_tracks_name_canonical_positions_though_the_input_is_shuffled(self):
        self.assertEqual(self.adapt("tracking").stderr, "")
        self.assertEqual(sorted(self.column("clusters")), self.true_tracks())
        self.assertEqual(self.column("sector"), ["4"] * 5 + ["22"] * 5)

    def test_merged_tracks_list_their_rejected_clusters_apart(self):
        self.assertEqual(self.adapt("tracking,merging").stderr, "")
        tracks, printed = [], (self.folder / "tracking,merging.out").read_text()
        for kept, rejected in zip(
            self.column("clusters"), self.column("rejected_clusters"), strict=True
        ):
            self.assertEqual(kept.split(), sorted(kept.split(), key=int))
            tracks.append(" ".join(sorted(f"{kept} {rejected}".split(), key=int)))
        self.assertEqual(sorted(tracks), self.true_tracks())
        self.assertEqual(self.column("n_clusters"), re.findall(r"NCl \d+ / (\d+)", printed))

    def test_a_failed_fit_gives_no_track(self):
        self.adapt("tracking,merging", edit=lambda text: text.replace("1: OK 1", "1: OK 0"))
        self.assertEqual(len(self.column("clusters")), 9)

    def test_ca_gets_the_files_the_back_end_and_further_options(self):
        mock = "test -s events/frame/event.0.dump -a -s events/frame/settings.dump && " + REPLAY
        mock = mock.replace("CPU", "GPU")
        result = self.adapt("clustering", "--gpu", "CUDA", "--", "--memSize", "9", mock=mock)
        self.assertEqual(result.stderr, "")
        options = (self.folder / "options").read_text()
        self.assertRegex(options, "^-g --gpuType CUDA -e frame .* --memSize 9$")

    def test_digits_reach_ca_unrounded_with_one_spare_digit_a_sector(self):
        def event_of(*charges):
            digits = [struct.pack("<ifHBB", 7, charge, 0, 3, 9) for charge in charges]
            start = b"CAv1" + struct.pack("<IIQ", 2, 13, len(digits))
            return start + b"".join(digits) + bytes(8 * 35)

        mock = f'cp events/frame/event.0.dump "$here/seen"; {REPLAY}'
        for given in (event_of(5.1), event_of(5.1, 0)):
            self.event.write_bytes(given)
            self.assertEqual(self.adapt("clustering", mock=mock).stderr, "")
            self.assertEqual((self.folder / "seen").read_bytes(), event_of(5.1, 0))
            self.assertIn("--encodeZS 0", (self.folder / "options").read_text())
        self.table.unlink()
        self.event.write_bytes(event_of(5.1)[:-1])
        self.assert_fails(self.adapt("clustering"), 2, "cut short")

    def test_a_failure_of_ca_is_one_whatever_its_status(self):
        for mock, words in (
            (f"echo overflow; echo Error occured; {REPLAY}", "overflow"),
            ('cp "$here/replay" CPU.out', "has not finished"),
            (f"{REPLAY}; exit 4", "status 4"),
            (f"{REPLAY}; kill -KILL $$", "SIGKILL"),
            ("echo Total Wall Time", "CPU.out"),
        ):
            self.assert_fails(self.adapt("clustering", mock=mock), 1, words)

    def test_output_that_is_cut_or_of_another_form_is_refused(self):
        def cut_in_a_row(text):
            return text[: re.search(r"Row: \d+: [1-9]\d*\n", text).end()]

        self.assert_fails(self.adapt("clustering", edit=cut_in_a_row), 1, "not in the form")
        for stage in ("clustering", "tracking", "tracking,merging"):
            self.assert_fails(self.adapt(stage, edit=str.lower), 1, "not in the form")
        for stage in ("tracking", "tracking,merging"):
            result = self.adapt(stage, edit=lambda text: text[: len(text) // 2])
            self.assert_fails(result, 1, "not in the form")

    def test_hits_that_are_not_the_input_are_refused(self):
        result = self.adapt("tracking", edit=lambda text: re.sub(r"\n0-\d+-\d+, ", "\n", text))
        self.assert_fails(result, 1, "do not match")

    def test_bad_input_and_a_missing_ca_have_their_own_statuses(self):
        self.assert_fails(self.adapt("clustering", "--ca", "./none"), 127, "no program ./none")
        self.event.write_bytes(self.event.read_bytes()[:-5])
        self.assert_fails(self.adapt("tracking"), 2, "cut short")
        (self.folder / "tpctransform.dump").unlink()
        self.assert_fails(self.adapt("clustering"), 2, "tpctransform.dump")
        self.event.write_text("sector,row")
        self.assert_fails(self.adapt("clustering"), 2, "no event dump")

    def test_an_empty_event_gives_an_empty_table(self):
        self.event.write_bytes(self.event.read_bytes()[:8])
        self.assertEqual(self.adapt("tracking", mock="exit 1").returncode, 0)
        self.assertEqual(self.column("clusters"), [])


if __name__ == "__main__":
    unittest.main()
