"""Eight frames' features for each of the 41 real clips in `clips/`, by the default encoder.

groupcap runs the `encode` job on the imported clips, storage and database included. The peer takes
clip after clip: PyAV decodes every frame on all cores, the eight that groupcap samples go through
the checkpoint's own processor, and transformers runs the vision tower in float32 on all cores.
Both have loaded their model and encoded one generated clip before the clock starts.
"""

import shutil
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.speed.results import Bench, Comparison, Growth, timed
from benchmarks.speed.video_peers import Float32Encoder, cosines
from curation.core.media import probe, scan_folder, timeline
from devkit.clips import write_clip


def _encode_job(bench: Bench, name: str, paths: Sequence[Path]) -> Callable[[], object]:
    from curation.models import Collection
    from jobs.runner import run_now

    folder = bench.scratch / name
    folder.mkdir()
    for path in paths:
        shutil.copy(path, folder)
    scope = Collection.objects.create(name=name).scope
    run_now("import", {"videos": str(folder)}, scope=scope)
    timeline._read.cache_clear()
    return partial(run_now, "encode", {}, scope=scope)


def _warm_up(bench: Bench) -> Path:
    from groupcap.workspace import open_workspace

    open_workspace()
    clip = write_clip(bench.scratch / "generated.mp4")
    _encode_job(bench, "warm", [clip])()
    return clip


def compare(bench: Bench) -> Iterator[Comparison]:
    files = scan_folder(bench.data / "clips").files
    generated, peer = _warm_up(bench), Float32Encoder()
    from curation.models import FeatureEntry
    from curation.services.features.feature_sets import frames_of

    _, our_seconds = timed(_encode_job(bench, "clips", list(files.values())))
    stored = dict(frames_of(FeatureEntry.objects.filter(feature_set__collection__name="clips")))
    ours = np.array([stored[video_id] for video_id in files])

    peer.features(generated, [(0, 1)])
    clips = [(path, [(0.0, probe(path).duration)]) for path in files.values()]
    theirs, peer_seconds = timed(lambda: np.concatenate([peer.features(*clip) for clip in clips]))

    videos, frames = cosines(ours.mean(1), theirs.mean(1)), cosines(ours, theirs)
    yield Comparison(
        "Video to features",
        f"{len(files) / peer_seconds:.2f} clips/s",
        f"{len(files) / our_seconds:.2f} clips/s",
        f"{peer_seconds / our_seconds:.1f}x",
        "3x",
        peer_seconds >= 3 * our_seconds,
        f"least cosine {videos.min():.3f} of a video, {frames.min():.3f} of a frame",
        bool(videos.min() >= 0.99),
    )


def _prepare(bench: Bench, size: int) -> Callable[[], object]:
    paths = list(scan_folder(bench.data / "clips").files.values())
    _warm_up(bench)
    return _encode_job(
        bench, "clips", [paths[(2 * i + 1) * len(paths) // (2 * size)] for i in range(size)]
    )


GROWTH = [Growth("Video to features", 4, "clips", _prepare)]
