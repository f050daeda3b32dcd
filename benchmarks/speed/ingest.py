"""From a folder of videos to its groups, and the import alone, on the folders of `ingest_inputs`.

groupcap runs the jobs `import` and `build` in an empty workspace, storage and database included,
and then again with the import's option `encode`. The peer is a script. For each clip in turn,
ffmpeg makes a copy with x264's preset `veryfast` under groupcap's limits, and a poster. Then PyAV
decodes every frame, transformers runs the model in float32, and Faiss finds the neighbours. Each
of these may use all cores. The peer of the import alone is the same ffmpeg calls under `xargs`,
with one process for each core. Both sides have loaded their model before the clock starts.
"""

import os
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import av
import numpy as np

from benchmarks.speed.copy_quality import compare_copies
from benchmarks.speed.ingest_inputs import Folder, folders
from benchmarks.speed.results import Bench, Comparison, Growth, timed
from benchmarks.speed.video_peers import (
    Float32Encoder,
    PeerClip,
    cosines,
    nearest,
    run_in_turn,
    run_under_xargs,
)
from curation.core.media import scan_folder, timeline
from devkit.clips import write_clip

_MIN_COSINE = 0.99
# int8 may swap two neighbours that are almost equally near.
_MIN_SHARED_MEMBERS = 0.9


@dataclass(frozen=True)
class Outcome:
    """What a workspace holds, by video id."""

    copies: dict[str, str]
    features: dict[str, np.ndarray]
    groups: dict[str, list[str]]

    def equals(self, other: "Outcome") -> bool:
        return (self.copies, self.groups) == (other.copies, other.groups) and all(
            np.array_equal(frames, other.features[name]) for name, frames in self.features.items()
        )


def new_collection() -> str:
    """Empty the workspace, since clips and features are kept by content. Returns the scope."""
    from django.core.files.storage import default_storage
    from django.core.management import call_command

    from curation.models import Collection
    from jobs.models import WorkerProcess

    workers = list(WorkerProcess.objects.all())
    call_command("flush", interactive=False)
    WorkerProcess.objects.bulk_create(workers, ignore_conflicts=True)
    shutil.rmtree(default_storage.path(""), ignore_errors=True)
    timeline._read.cache_clear()
    return Collection.objects.create(name="clips").scope


def outcome() -> Outcome:
    from curation.models import FeatureEntry, Group, Video
    from curation.services.features.feature_sets import frames_of

    copies = Video.objects.exclude(clip=None).values_list("video_id", "clip__playable_file")
    members = [
        list(group.members.order_by("position").values_list("video__video_id", flat=True))
        for group in Group.objects.all()
    ]
    features = dict(frames_of(FeatureEntry.objects.all()))
    return Outcome(dict(copies), features, {group[0]: group for group in members})


def jobs_for(folder: Folder, *, encode: bool) -> list[tuple[str, dict[str, object]]]:
    asked = {"videos": str(folder.path), "cut_seconds": folder.cut_seconds, "encode": encode}
    return [("import", asked), ("build", {"settings": {"size": folder.group_size}})]


def generated_folder(bench: Bench, count: int) -> Folder:
    for seed in range(count):
        write_clip(bench.scratch / "generated" / f"{seed}.avi", seed=seed, codec="mpeg4")
    return Folder("", bench.scratch / "generated", 2)


def _run_groupcap(folder: Folder, *, encode: bool) -> list[float]:
    """The seconds of the import and of the build."""
    from jobs.runner import run_now

    scope = new_collection()
    jobs = jobs_for(folder, encode=encode)
    return [timed(lambda job=job: run_now(*job, scope=scope))[1] for job in jobs]


def _peer_clips(folder: Folder, copies: dict[str, Path]) -> list[PeerClip]:
    from curation.models import Video

    files, clips = scan_folder(folder.path).files, []
    for video in Video.objects.exclude(clip=None).order_by("pk"):
        is_cut, start = video.clip.start is not None, video.clip.start or 0
        with av.open(copies[video.video_id]) as copy:
            stream = copy.streams.video[0]
            form = (stream.width, stream.height), float(stream.average_rate)
        source = files[video.source_video_id if is_cut else video.video_id]
        span = (start, start + video.clip.duration)
        clips.append(PeerClip(video.video_id, source, span, is_cut, *form))
    return clips


def _peer_groups(
    clips: list[PeerClip], encoder: Float32Encoder, size: int
) -> tuple[np.ndarray, np.ndarray]:
    by_file = groupby(clips, lambda clip: clip.source)
    features = [encoder.features(path, [clip.span for clip in own]) for path, own in by_file]
    vectors = np.concatenate(features).mean(1)
    return vectors, nearest(vectors, size)


def _compare_on(folder: Folder, encoder: Float32Encoder, scratch: Path) -> Iterator[Comparison]:
    from django.core.files.storage import default_storage

    importing, building = _run_groupcap(folder, encode=False)
    in_two_steps = outcome()
    at_once = sum(_run_groupcap(folder, encode=True))
    ours = outcome()
    copies = {name: Path(default_storage.path(file)) for name, file in ours.copies.items()}

    clips, cores = _peer_clips(folder, copies), len(os.sched_getaffinity(0))
    commands = [command for clip in clips for command in clip.commands(scratch)]
    _, side_by_side = timed(lambda: run_under_xargs(commands, cores))
    _, copying = timed(lambda: run_in_turn(commands))
    (vectors, groups), grouping = timed(lambda: _peer_groups(clips, encoder, folder.group_size))
    script = copying + grouping

    names = [clip.name for clip in clips]
    cosine = cosines(np.array([ours.features[name].mean(0) for name in names]), vectors).min()
    theirs = {name: {names[n] for n in group} for name, group in zip(names, groups, strict=True)}
    shared = np.mean([name in theirs[seed] for seed, own in ours.groups.items() for name in own])
    same = ours.equals(in_two_steps)
    yield Comparison(
        f"Folder to groups, {folder.title}",
        f"{script:.1f} s, of which ffmpeg {copying:.1f} s",
        f"{at_once:.1f} s with `--encode`; {importing + building:.1f} s without",
        f"{script / at_once:.1f}x; {script / (importing + building):.1f}x",
        "3x",
        script >= 3 * at_once,
        f"least cosine {cosine:.3f}; {shared:.0%} of members equal"
        + ("" if same else "; `--encode` changes the results"),
        bool(same and cosine >= _MIN_COSINE and shared >= _MIN_SHARED_MEMBERS),
    )
    yield Comparison(
        f"Import alone, {folder.title}",
        f"{side_by_side:.1f} s",
        f"{importing:.1f} s",
        f"{side_by_side / importing:.1f}x",
        "no slower",
        importing <= side_by_side,
        *compare_copies(clips, copies, scratch),
    )


def compare(bench: Bench) -> Iterator[Comparison]:
    from groupcap.workspace import open_workspace

    inputs, generated = folders(bench.data), generated_folder(bench, 2)
    open_workspace()
    _run_groupcap(generated, encode=False)
    encoder = Float32Encoder()
    encoder.features(generated.path / "0.avi", [(0, 1)])
    for folder in inputs:
        yield from _compare_on(folder, encoder, bench.scratch)


GROWTH: list[Growth] = []
