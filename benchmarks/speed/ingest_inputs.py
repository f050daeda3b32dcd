"""The folders that the `ingest` step imports, made from the real clips in `clips/`.

    python -m benchmarks.speed.ingest_inputs DATA_DIR

makes them ahead of a run. They are kept in the system's temporary folder.
"""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

_KEPT_IN = Path(tempfile.gettempdir()) / "groupcap-ingest-inputs-1"
_SCENES = (
    "Lyp7MiaCXNE_114_120.mp4",
    "IhwPQL9dFYc_171_175.mp4",
    "Lr8ds5iY5uk_8_15.mp4",
    "6GJ1DNOGDAM_223_233.mp4",
    "SrDE9-cDz48_4_12.mp4",
    "YmXCfQm0_CA_277_284.mp4",
)
# Grain stands in for a sensor's noise, which an enlarged picture lacks.
_AS_1080P = "fps=30,scale=1920:1080,setsar=1,noise=c0s=5:c0f=t"
_BT709 = "-pix_fmt yuv420p -colorspace bt709 -color_primaries bt709 -color_trc bt709"
# As an Android phone records: a key frame each second, and no B-frames.
_AS_A_PHONE = "-preset ultrafast -coder cabac -8x8dct 1 -deblock 0:0 -g 30 -b:v 15M"
# As an editor exports: B-frames, and key frames up to 250 frames apart.
_AS_A_FILM = "-preset superfast -b:v 6M"


@dataclass(frozen=True)
class Folder:
    title: str
    path: Path
    group_size: int
    cut_seconds: float | None = None


def ffmpeg(*arguments: object) -> list[str]:
    return ["ffmpeg", "-nostdin", "-y", "-v", "error", *map(str, arguments)]


def _enlarge(scene: Path, seconds: float, coding: str, target: Path) -> None:
    picture = ["-vf", _AS_1080P, "-c:v", "libx264", *coding.split(), *_BT709.split()]
    sound = ["-c:a", "aac", "-ar", 48_000, "-b:a", "128k"]
    command = ffmpeg("-stream_loop", -1, "-i", scene, "-t", seconds, *picture, *sound, target)
    subprocess.run(command, check=True)


def _avi_clips(clips: Path, folder: Path) -> None:
    for path in clips.rglob("*.avi"):
        shutil.copyfile(path, folder / path.name)


def _phone_clips(clips: Path, folder: Path) -> None:
    for number, name in enumerate(_SCENES):
        plain = folder / "plain.mp4"
        _enlarge(clips / "msvd" / name, 8, _AS_A_PHONE, plain)
        upright = ["-metadata:s:v", f"rotate={90 * (number % 3 == 2)}"]
        target = folder / f"phone{number}.mp4"
        subprocess.run(ffmpeg("-i", plain, "-c", "copy", *upright, target), check=True)
        plain.unlink()


def _long_file(clips: Path, folder: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        # Scenes of uneven lengths, so that key frames do not fall on the cuts.
        for name, seconds in zip(_SCENES, (7, 12, 9, 14, 6, 12), strict=True):
            _enlarge(clips / "msvd" / name, seconds, _AS_A_FILM, Path(scratch, name))
        scenes = Path(scratch, "scenes.txt")
        scenes.write_text("".join(f"file {name}\n" for name in _SCENES))
        joined = ffmpeg("-f", "concat", "-i", scenes, "-c", "copy", folder / "film.mp4")
        subprocess.run(joined, check=True)


def _kept(name: str, make: Callable[[Path, Path], None], data: Path) -> Path:
    folder, draft = _KEPT_IN / name, _KEPT_IN / f"{name}.part"
    if not folder.exists():
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(parents=True)
        make(data / "clips", draft)
        draft.rename(folder)
    return folder


def folders(data: Path) -> list[Folder]:
    if shutil.which("ffmpeg") is None:
        raise SystemExit("The peers of this step need ffmpeg. Install it, as with apt-get.")
    return [
        Folder("small AVI clips", _kept("avi", _avi_clips, data), 6),
        Folder("1080p phone clips", _kept("phone", _phone_clips, data), 3),
        Folder("one long file cut up", _kept("long", _long_file, data), 3, cut_seconds=10),
    ]


if __name__ == "__main__":
    for made in folders(Path(sys.argv[1])):
        print(made.path)
