import os
import shutil

from curation.storage import scratch_folder


def test_what_a_killed_process_left_is_swept_and_what_is_in_use_stays(settings, tmp_path):
    settings.FILE_UPLOAD_TEMP_DIR = tmp_path
    with scratch_folder() as in_use:
        (in_use / "weights").touch()
        # All that a killed process leaves: the same files, with nobody holding the lock.
        shutil.copytree(in_use.parent, tmp_path / "scratch-killed")
        (tmp_path / "old.upload").touch()
        for path in tmp_path.iterdir():
            os.utime(path, (0, 0))
        (tmp_path / "arriving.upload").touch()
        with scratch_folder():
            pass
        assert {path.name for path in tmp_path.iterdir()} == {in_use.parent.name, "arriving.upload"}
        assert (in_use / "weights").exists()
