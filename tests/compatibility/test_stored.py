import json
import shutil
import subprocess
import sys

import pytest

from tests.compatibility.stored import ARCHIVES
from tests.conftest import ROOT, command_environment


def test_the_first_versions_archive_is_kept():
    assert "0.1.0.tar.xz" in [archive.name for archive in ARCHIVES]


@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda archive: archive.name)
def test_a_workspace_a_release_and_a_run_open_whole(archive, tmp_path):
    shutil.unpack_archive(archive, tmp_path, filter="data")
    printed = subprocess.check_output(
        [sys.executable, "-m", "tests.compatibility.stored", tmp_path],
        cwd=ROOT,
        env=command_environment(tmp_path / "workspace"),
    )
    expected = json.loads((tmp_path / "contents.json").read_text())
    assert all(expected.values())
    assert json.loads(printed) == expected
