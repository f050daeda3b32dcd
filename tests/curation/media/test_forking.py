"""A process that has read videos can still be forked, as PyTorch's DataLoader does."""

import subprocess
import sys

import pytest

from devkit.clips import write_clip
from tests.conftest import ROOT

# FFmpeg joins an object's threads when it is freed, and a forked process has none of them.
COLLECTS_IN_A_FORK = """
import gc, os, signal, sys
from pathlib import Path
from curation.core import media

gc.disable()
path = Path(sys.argv[1])
{reading}
if not (child := os.fork()):
    signal.alarm(20)
    gc.collect()
    os._exit(0)
sys.exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
"""
READINGS = {
    "frames": "media.sample_frames(path, 3); media.film_strip(path, [0.5], (16, 16))",
    "look": "media.inspect_clip(path); media.probe(path); media.suits_pages(path)",
    "sound": "from curation.core.media.sound import read_sound; "
    "list(read_sound(path, 0, 1, 44_100))",
    "copy": "media.write_playable(path, path.with_name('copy.mp4'), start=0.2)",
}


@pytest.mark.parametrize("reading", READINGS)
def test_a_fork_can_free_what_reading_left_behind(tmp_path, reading):
    clip = write_clip(tmp_path / "a.mp4", audio=True)
    script = COLLECTS_IN_A_FORK.format(reading=READINGS[reading])
    subprocess.run([sys.executable, "-c", script, clip], cwd=ROOT, check=True)
