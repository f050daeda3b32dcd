"""Make clips' playable files, posters and features from one pass over their originals.

Files are stored here, under the names of their content. No row is written.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from curation.core import media
from curation.core.checksums import DamagedFileError, Fault
from curation.core.encoders import VideoEncoder
from curation.models import MediaFile
from curation.services.rows import content_hash
from curation.storage import SharedCopies, local_copy, scratch_folder, store_by_content
from groupcap_common.errors import InputError
from groupcap_common.parallel import parallel_steps, step_count
from groupcap_common.progress import Progress, held_at

# A run of clips shares a decoder, which spares each the way from the key frame before it. A kill
# loses the runs under way.
_MAX_CLIPS_PER_RUN = 8


class Cut(NamedTuple):
    """A file, or with times a stretch of it."""

    source: MediaFile
    start: float | None
    end: float | None

    @property
    def key(self) -> str:
        return content_hash(self.source.sha256, self.start, self.end)

    @property
    def duration(self) -> float:
        return min(self.end or math.inf, self.source.duration) - (self.start or 0)


@dataclass
class Rendered:
    """A clip's fields and any features, or else why it has none."""

    key: str
    fields: dict[str, Any] = field(default_factory=dict)
    features: np.ndarray | None = None
    error: str = ""
    faults: dict[str, Fault] = field(default_factory=dict)

    def to_json(self) -> dict[str, Any]:
        features = None if self.features is None else self.features.tolist()
        return vars(self) | {"features": features}

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> "Rendered":
        features = values["features"] and np.array(values["features"], np.float32)
        faults = {name: Fault(fault) for name, fault in values["faults"].items()}
        return cls(values["key"], values["fields"], features, values["error"], faults)


def render_clips(
    cuts: Sequence[Cut],
    encoder: VideoEncoder | None,
    keep: Callable[[Rendered], object],
    progress: Progress,
) -> None:
    """Render the clips on all cores. `keep` gets each on this thread, in no fixed order."""
    # The longest go first, so that no core is left with one when the others have finished.
    runs = sorted(_runs(cuts), key=_pixel_seconds, reverse=True)
    copies = SharedCopies(run[0].source.file for run in runs)
    with closing(copies), parallel_steps() as steps:
        started = [steps.start(partial(_render_run, run, copies, encoder)) for run in runs]
        done = 0
        while started:
            step = steps.first_finished(started, held_at(progress, "", done, len(cuts)))
            started.remove(step)
            for rendered in step.result():
                keep(rendered)
                done += 1


def render_clip(cut: Cut, progress: Progress, *, playable: str = "") -> dict[str, Any]:
    """Store a clip's poster and, unless `playable` names one, its playable file. Returns fields."""
    with local_copy(cut.source.file) as path:
        try:
            with media.decoding(path) as decoder:
                return _render(decoder, cut, None, progress, playable).fields
        except InputError as error:
            raise InputError(_without_name(error, path)) from error


def _runs(cuts: Sequence[Cut]) -> Iterator[list[Cut]]:
    """Each file's clips in the order of time, in runs of about one length that fill all cores."""
    rounds = math.ceil(len(cuts) / (step_count() * _MAX_CLIPS_PER_RUN))
    longest = math.ceil(len(cuts) / (step_count() * max(rounds, 1)))
    in_order = sorted(cuts, key=lambda cut: (cut.source.pk, cut.start or 0))
    for _, of_one_file in groupby(in_order, lambda cut: cut.source.pk):
        own = list(of_one_file)
        count = math.ceil(len(own) / longest)
        yield from (own[len(own) * n // count : len(own) * (n + 1) // count] for n in range(count))


def _pixel_seconds(run: list[Cut]) -> float:
    return sum(cut.duration * cut.source.width * cut.source.height for cut in run)


def _render_run(
    run: list[Cut], copies: SharedCopies, encoder: VideoEncoder | None, progress: Progress
) -> list[Rendered]:
    try:
        with copies.open(run[0].source.file) as path:
            return list(_render_in_turn(path, run, encoder, progress))
    except DamagedFileError as error:
        return [
            Rendered(cut.key, error=str(error), faults={error.name: error.fault}) for cut in run
        ]


def _render_in_turn(
    path: Path, run: list[Cut], encoder: VideoEncoder | None, progress: Progress
) -> Iterator[Rendered]:
    with ExitStack() as opened:
        decoder: media.Decoder | None = None
        for cut in run:
            progress("")
            try:
                if cut.start is not None and cut.start >= cut.source.duration:
                    raise InputError(
                        f"It starts at {cut.start:g} s, but its file is "
                        f"{cut.source.duration:g} s long."
                    )
                decoder = decoder or opened.enter_context(media.decoding(path))
                with media.named_errors(path):
                    rendered = _render(decoder, cut, encoder, progress)
            except InputError as error:
                # The next clip gets a new decoder, so that it shares nothing of this one's fault.
                opened.close()
                decoder, rendered = None, Rendered(cut.key, error=_without_name(error, path))
            yield rendered


def _render(
    decoder: media.Decoder,
    cut: Cut,
    encoder: VideoEncoder | None,
    progress: Progress,
    playable: str = "",
) -> Rendered:
    source, span = cut.source, decoder.span(cut.start, cut.end)
    looking = media.LookSampler(decoder, span)
    sampling = media.FrameSampler(decoder, span, encoder.frames, encoder.fit) if encoder else None
    samplers: list[media.Sampler] = [looking, sampling] if sampling else [looking]
    is_whole = cut.start is None and cut.end is None
    if not playable and is_whole and source.browser_playable and media.suits_pages(decoder.path):
        playable = source.file
    with scratch_folder() as folder:
        if playable:
            decoder.feed(*samplers)
        else:
            media.write_copy(decoder, span, folder / "clip.mp4", samplers, progress=progress)
            playable = store_by_content(folder / "clip.mp4", "media/playable")
        look = looking.look()
        (folder / "poster.jpg").write_bytes(look.poster)
        poster = store_by_content(folder / "poster.jpg", "media/posters")
    files = {"playable_file": playable, "poster_file": poster}
    rendered = Rendered(cut.key, files | {"blank": look.blank, "fingerprint": look.fingerprint})
    if encoder and sampling and not look.blank:
        [rendered.features] = encoder.encode([np.stack(sampling.frames)])
    return rendered


def _without_name(error: InputError, path: Path) -> str:
    return str(error).replace(str(path), path.name).replace(path.name, "Its file")
