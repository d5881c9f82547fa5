"""Outputs that are symbolic links, other users' files or mount points."""

import os
import re
import shutil
import stat
import struct
import subprocess

from command import STAMPEDE, CommandTest
from syscall_filter import NO_TMPFILE, make_filter

OTHER_USER_ID = 12345


class OutputFilesTest(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        self.run_command("train rows.svm -o expected")

    def assert_is_model(self, name: str) -> None:
        self.assertEqual((self.directory / name).read_bytes(), (self.directory / "expected").read_bytes())
        self.assertEqual(list(self.directory.rglob("*.part")), [])

    def test_dangling_symlinks_are_followed(self) -> None:
        (self.directory / "models").mkdir()
        (self.directory / "latest").symlink_to("models/link")
        (self.directory / "models/link").symlink_to("new")
        self.assert_fails("train rows.svm -o latest --history models/new", 2, "two outputs")
        self.run_command("train rows.svm -o latest")
        self.assertTrue((self.directory / "latest").is_symlink() and (self.directory / "models/link").is_symlink())
        self.assert_is_model("models/new")

    def test_an_unusable_symlink_fails_before_the_data_is_read(self) -> None:
        (self.directory / "loop").symlink_to("loop")
        (self.directory / "link").symlink_to("absent/model")
        for name in ("loop", "link"):
            self.assert_fails(f"train absent.svm -o {name}", 1, f"{name}: cannot write")

    def test_a_file_system_without_unnamed_files_is_supported(self) -> None:
        self.assertEqual(self.start_command("train rows.svm -o m", make_filter(NO_TMPFILE)).wait(timeout=60), 0)
        self.assert_is_model("m")

    def test_owner_group_and_mode_are_preserved(self) -> None:
        if os.geteuid() != 0:
            self.skipTest("only root can create another user's file")
        # Without CAP_CHOWN the file must be overwritten, as it is for a user other than root.
        for launcher in ([], ["setpriv", "--bounding-set=-chown"]):
            self.write("m", "old" * 10_000)
            os.chown(self.directory / "m", OTHER_USER_ID, OTHER_USER_ID + 1)
            (self.directory / "m").chmod(0o646)
            subprocess.run(
                [*launcher, STAMPEDE, "train", "rows.svm", "-o", "m"],
                cwd=self.directory,
                capture_output=True,
                check=True,
            )
            status = (self.directory / "m").stat()
            self.assertEqual(
                (status.st_uid, status.st_gid, stat.S_IMODE(status.st_mode)), (OTHER_USER_ID, OTHER_USER_ID + 1, 0o646)
            )
            self.assert_is_model("m")

    def test_the_access_control_list_is_preserved(self) -> None:
        # The tag, permission bits and ID of: the owner, a named user, the group, the mask, and others.
        entries = [(0x01, 6, -1), (0x02, 4, os.geteuid()), (0x04, 0, -1), (0x10, 4, -1), (0x20, 0, -1)]
        acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
        self.write("m", "old")
        try:
            os.setxattr(self.directory / "m", "system.posix_acl_access", acl)
        except OSError as error:
            self.skipTest(f"the file system has no access control lists: {error}")
        self.run_command("train rows.svm -o m")
        self.assertEqual(os.getxattr(self.directory / "m", "system.posix_acl_access"), acl)
        self.assert_is_model("m")

    def test_a_bind_mounted_file_is_written(self) -> None:
        self.write("host", "old" * 10_000)
        self.write("m", "")
        result = self.run_in_mount_namespace("mount --bind host m", "train rows.svm -o m")
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assert_is_model("host")

    def test_a_read_only_bind_mount_fails_before_the_data_is_read(self) -> None:
        self.write("m", "old")
        result = self.run_in_mount_namespace("mount --bind -o ro m m", "train absent.svm -o m")
        self.assertEqual(result.returncode, 1)
        self.assertIn("m: cannot write", result.stderr)

    def test_the_file_is_synced_before_the_rename_and_the_directory_after(self) -> None:
        if not shutil.which("strace") or subprocess.run(["strace", "true"], capture_output=True).returncode != 0:
            self.skipTest("strace cannot trace here")
        command = ["strace", "-y", "-e", "trace=fsync,/rename", STAMPEDE, "train", "rows.svm", "-o", "m"]
        trace = subprocess.run(command, cwd=self.directory, capture_output=True, text=True).stderr
        directory = re.escape(str(self.directory.resolve()))
        self.assertRegex(trace, rf'fsync\(\d+<{directory}/.+\nrenameat2?\(.*"m".*\nfsync\(\d+<{directory}>\) += 0')
