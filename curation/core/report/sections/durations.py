"""The lengths of the groups' clips."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping

from curation.core.chat.messages import ClipFile
from curation.core.formats.groups import Member
from curation.core.formats.ids import split_clip_id
from curation.core.media import probe
from curation.core.report.dataset import Dataset
from curation.core.report.histograms import histogram
from curation.core.report.items import Item, LeftOut
from curation.core.report.summaries import SUMMARY_HEADER, summary_rows
from curation.core.report.tabulating import number_table
from groupcap_common.errors import InputError
from groupcap_common.progress import Progress

_MEASURED, _STATED, _IN_ID = "measured from the file", "from the stated times", "from the id"


def durations(
    dataset: Dataset, files: Mapping[str, ClipFile], progress: Progress
) -> Iterator[Item]:
    """`files` are opened for the clips whose length the release does not tell."""
    members = {
        split: {
            m.video_id: m for line in dataset.lines(split) for m in line.videos + line.references
        }
        for split in dataset.groups
    }
    unique = {video_id: member for own in members.values() for video_id, member in own.items()}
    seconds: dict[str, float] = {}
    origins: Counter[str] = Counter()
    for done, member in enumerate(unique.values()):
        if done % 200 == 0:
            progress("Finding durations", done, len(unique))
        if found := _duration(dataset, member, files.get(member.video_id)):
            seconds[member.video_id] = float(found[0])
            origins[found[1]] += 1
    if not seconds:
        yield LeftOut("Durations", "No video has a stated length, times or a file to measure.")
        return
    values = {split: [seconds[v] for v in own if v in seconds] for split, own in members.items()}
    total = math.fsum(seconds.values())
    length = f"{total / 3600:,.1f} hours" if total >= 3600 else f"{total / 60:,.1f} minutes"
    note = (
        f"Each video of the groups counts once. Together they last {length}. The lengths are "
        f"{'; '.join(f'{origin} ({count:,})' for origin, count in origins.most_common())}."
    )
    if unknown := len(unique) - len(seconds):
        note += f" Videos of unknown length are not counted ({unknown:,})."
    title, header = "Durations of the videos, in seconds", ["Split", *SUMMARY_HEADER]
    rows = [*summary_rows(values, list(seconds.values()))]
    yield number_table("durations", title, note, header, rows)
    yield histogram("durations", title, note, values, "Duration in seconds", "videos")


def _duration(dataset: Dataset, member: Member, file: ClipFile | None) -> tuple[float, str] | None:
    if measured := dataset.measured_durations.get(member.video_id):
        return measured, _MEASURED
    record = vars(dataset.videos[member.video_id]) if member.video_id in dataset.videos else {}
    for stated in (record, member.raw):
        start, end = stated.get("start"), stated.get("end")
        if isinstance(start, int | float) and isinstance(end, int | float) and start < end:
            return round(end - start, 3), _STATED
    if file and (measured := _measure(file)):
        return measured, _MEASURED
    if times := split_clip_id(member.video_id):
        return round(times[2] - times[1], 3), _IN_ID
    return None


def _measure(file: ClipFile) -> float | None:
    """None for a file that cannot be read, which the note counts as of unknown length."""
    if file.start is not None and file.end is not None:
        return round(file.end - file.start, 3)
    try:
        with file.open() as path:
            return round(probe(path).duration, 3)
    except InputError:
        return None
