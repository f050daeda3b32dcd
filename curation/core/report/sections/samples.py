"""Sample groups: a table of their text, and strips of frames where their clips are at hand."""

import random
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from itertools import islice
from statistics import median

from PIL import Image, ImageOps

from curation.core.chat.messages import ClipFile
from curation.core.formats.groups import Group
from curation.core.formats.line_keys import verdict_of
from curation.core.formats.paper_tables import Table
from curation.core.media.frames import iterate_frames
from curation.core.report.dataset import Dataset
from curation.core.report.items import Figure, Item, LeftOut, NamedTable, Sample, Strips
from curation.core.report.options import ReportOptions
from curation.core.report.tabulating import shortened
from groupcap_common.errors import InputError
from groupcap_common.progress import Progress
from groupcap_common.wording import some_of

# Why a group may not be shown, or the empty string.
Objection = Callable[[Sample], str]

_MAX_CANDIDATES = 500
_MAX_ROWS = 6  # of targets, and of references
# A column of a paper at 300 dots an inch.
_STRIP_PIXELS = 976
_WIDEST_FRAME, _TALLEST_FRAME = 16 / 9, 1.0
# The verdicts that a reader must not take for a pass.
_MARKS = {
    "dropped": "failed the filter",
    "unjudged": "could not be judged by the filter",
    "unscored": "was not given to the filter",
}


def choose_samples(
    dataset: Dataset, options: ReportOptions, clips: Container[str], objection: Objection
) -> tuple[list[Sample], list[LeftOut]]:
    """Those that were named, or else a draw that prefers groups with clips, and then train."""
    if options.chosen_groups:
        return [_named(dataset, name, objection) for name in options.chosen_groups], []
    chosen: list[Sample] = []
    overlapping: list[Sample] = []
    objections: dict[str, None] = {}
    for sample in islice(_in_random_order(dataset, options.seed, clips), _MAX_CANDIDATES):
        if len(chosen) == options.samples:
            break
        if reason := objection(sample):
            objections[reason] = None
        elif any(_overlap(sample, other) for other in chosen):
            overlapping.append(sample)
        else:
            chosen.append(sample)
    chosen += overlapping[: options.samples - len(chosen)]
    return chosen, [LeftOut("Some groups, from the samples", reason) for reason in objections]


def _in_random_order(dataset: Dataset, seed: int, clips: Container[str]) -> Iterator[Sample]:
    generator = random.Random(seed)
    shuffled = {
        split: generator.sample(dataset.groups[split], len(dataset.groups[split]))
        for split in dataset.captions
    }
    for with_clips in (True, False):
        for split, groups in shuffled.items():
            for group in groups:
                if _has_clips(sample := _sample(split, group), clips) == with_clips:
                    yield sample


def _named(dataset: Dataset, name: str, objection: Objection) -> Sample:
    found = [
        (split, group)
        for split, groups in dataset.groups.items()
        for group in groups
        if name == group.group_id or any(name == f"{split}:{n.line_number}" for n in group.lines)
    ]
    if not found:
        raise InputError(f"The release has no group {name!r:.80}.")
    if len(found) > 1:
        places = " or ".join(f"{split}:{group.lines[0].line_number}" for split, group in found)
        raise InputError(f"Several groups are called {name!r:.80}. Name one as {places}.")
    split, group = found[0]
    if not group.captions:
        raise InputError(f"The group {name!r:.80} cannot be shown. Its caption is withheld.")
    if reason := objection(sample := _sample(split, group)):
        raise InputError(f"The group {name!r:.80} cannot be shown. {reason}")
    return sample


def _sample(split: str, group: Group) -> Sample:
    """Its first line, as another of its captions may be true of other videos."""
    line = group.lines[0]
    return Sample(
        split,
        group.group_id or f"{split}:{line.line_number}",
        line.caption or "",
        [video.video_id for video in line.videos],
        [video.video_id for video in line.references],
        str(verdict_of(line.raw) or ""),
    )


def _mark(sample: Sample) -> str:
    return f" [{sample.verdict}]" if sample.verdict in _MARKS else ""


def _marks_note(chosen: Sequence[Sample]) -> str:
    return "".join(
        f" A caption marked {verdict} {meaning}."
        for verdict, meaning in _MARKS.items()
        if any(sample.verdict == verdict for sample in chosen)
    )


def _overlap(one: Sample, other: Sample) -> bool:
    return one.caption == other.caption or not set(one.video_ids).isdisjoint(other.video_ids)


def _shown(sample: Sample) -> list[tuple[str, str]]:
    """The role and the id of each video that gets a row. Only contrastive groups have roles."""
    target = "Target" if sample.reference_ids else ""
    return [
        *((target, video) for video in sample.video_ids[:_MAX_ROWS]),
        *(("Ref.", video) for video in sample.reference_ids[:_MAX_ROWS]),
    ]


def _has_clips(sample: Sample, clips: Container[str]) -> bool:
    return all(video in clips for _, video in _shown(sample))


def samples(
    dataset: Dataset,
    chosen: Sequence[Sample],
    options: ReportOptions,
    clips: Mapping[str, ClipFile],
    progress: Progress,
) -> Iterator[Item]:
    if not chosen:
        if options.samples:
            yield LeftOut("Sample groups", "No group has a caption that may be shown.")
        return
    how = (
        "Chosen by hand."
        if options.chosen_groups
        else f"Drawn at random, with seed {options.seed}."
    )
    yield _table(dataset, chosen, how)
    if lacking := [sample.key for sample in chosen if not _has_clips(sample, clips)]:
        yield LeftOut(
            f"Strips of frames ({some_of(lacking)})",
            "Their clips are neither in the release nor at hand. Export it with --videos, or give "
            "the report a folder of videos.",
        )
    for number, sample in enumerate(chosen, 1):
        progress("Reading frames", number - 1, len(chosen))
        if _has_clips(sample, clips):
            try:
                yield _strips(number, sample, options.frames, clips, how)
            except InputError as error:
                yield LeftOut(f"Strips of frames ({sample.key})", str(error))


def _table(dataset: Dataset, chosen: Sequence[Sample], how: str) -> NamedTable:
    rows, records = [], []
    for number, sample in enumerate(chosen, 1):
        for place, (role, video) in enumerate(_shown(sample)):
            own = next(iter(dataset.videos[video].captions), "") if video in dataset.videos else ""
            caption = "" if place else f"{number}. {shortened(sample.caption, 200)}{_mark(sample)}"
            rows.append([caption, f"{role} {shortened(video, 32)}".strip(), shortened(own, 120)])
            records.append(
                {"sample": number, "split": sample.split, "group": sample.key}
                | {"caption": sample.caption, "video_id": video, "video_caption": own}
                | {"role": "reference" if role == "Ref." else "target", "verdict": sample.verdict}
            )
    columns = 3 if any(own for _, _, own in rows) else 2
    header = ["Group caption", "Video", "The video's first own caption"][:columns]
    note = f"{how} The groups are {', '.join(shortened(one.key, 40) for one in chosen)}."
    note += _marks_note(chosen)
    if any(len(_shown(one)) < len(one.all_ids) for one in chosen):
        note += f" At most {_MAX_ROWS} targets and {_MAX_ROWS} references of a group are shown."
    rows = [row[:columns] for row in rows]
    table = Table("Sample groups", header, rows, records, note, columns, label="tab:samples")
    return NamedTable("samples", table)


def _strips(
    number: int, sample: Sample, count: int, clips: Mapping[str, ClipFile], how: str
) -> Figure:
    width = _STRIP_PIXELS // max(count, 3)
    rows = [(role, _frames(clips[video], count, width)) for role, video in _shown(sample)]
    shape = median(frames[0].width / frames[0].height for _, frames in rows)
    cell = (width, round(width / min(max(shape, _TALLEST_FRAME), _WIDEST_FRAME)))
    padded = [(role, [ImageOps.pad(frame, cell) for frame in frames]) for role, frames in rows]
    note = f"Each row is one video, with frames spread evenly over its time. {how}"
    if sample.reference_ids:
        note = f"The caption is to describe the targets, and not the references. {note}"
    if len(rows) < len(sample.all_ids):
        note += f" Of its {len(sample.all_ids):,} videos, {len(rows)} are shown."
    note += _marks_note([sample])
    title = f"A group of {sample.split}"
    return Figure(f"sample-{number}", title, note, Strips(sample.caption + _mark(sample), padded))


def _frames(clip: ClipFile, count: int, size: int) -> list[Image.Image]:
    with clip.open() as path:
        frames = iterate_frames(path, count, start=clip.start, end=clip.end, size=size)
        return [Image.fromarray(frame) for frame in frames]
