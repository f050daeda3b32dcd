"""Gather a release's tables and figures. Nothing is drawn or written yet."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path

from curation.core.chat.messages import ClipFile
from curation.core.formats.ids import SPLITS
from curation.core.release.card import GENERATED
from curation.core.release.folder import ReleaseFolder
from curation.core.release.manifest import VIDEO_CAPTIONS, checksum, clips_in, split_file
from curation.core.release.stats import split_stats
from curation.core.report.dataset import Dataset, dataset_of
from curation.core.report.items import Item, LeftOut, Report, Strips
from curation.core.report.options import ReportOptions
from curation.core.report.sections.captions import captions
from curation.core.report.sections.durations import durations
from curation.core.report.sections.funnel import funnel
from curation.core.report.sections.samples import Objection, choose_samples, samples
from curation.core.report.sections.scores import scores
from curation.core.report.sections.sizes import sizes
from curation.core.report.sections.workers import workers
from groupcap_common.errors import InputError
from groupcap_common.garbage import collector_paused
from groupcap_common.progress import Progress, silent


@collector_paused()
def build_report(
    release: ReleaseFolder,
    options: ReportOptions | None = None,
    progress: Progress = silent,
    *,
    clips: Mapping[str, ClipFile] | None = None,
    language: str = "",
    withhold_test: bool = False,
    objection: Objection = lambda sample: "",
) -> Report:
    """The report of a release, or of a bare folder of split files.

    `clips` take the place of the release's own. `language` takes that of the one that it states.
    With `withhold_test`, the test captions stay out even if the release holds them. `objection`
    says why a group may not be a sample.
    """
    options = options or ReportOptions()
    progress("Reading the release")
    for name in (*map(split_file, SPLITS), VIDEO_CAPTIONS):
        _require_unchanged(release, name, release.path / name)
    dataset = dataset_of(release, language, withhold_test)
    if not dataset.groups:
        raise InputError(f"{release.path} holds no groups.")
    clips = clips_of(release) if clips is None else clips
    progress("Counting")
    stats = {
        split: split_stats(dataset.groups.get(split, []), withheld=dataset.is_withheld(split))
        for split in SPLITS
    }
    chosen, passed_over = choose_samples(dataset, options, clips, objection)
    report = Report(_title(release), dataset.language, stats, chosen)
    sections: dict[str, Iterable[Item]] = {
        "Sizes": sizes(dataset, stats),
        "Captions": captions(dataset, options.top_words),
        "Videos": durations(dataset, clips, progress),
        "Workers": workers(dataset),
        "The funnel": funnel(dataset, stats),
        "Scores": scores(dataset),
        "Sample groups": samples(dataset, chosen, options, clips, progress),
    }
    for heading, items in sections.items():
        for item in items:
            if isinstance(item, LeftOut):
                report.left_out.append(item)
            else:
                report.sections.setdefault(heading, []).append(item)
    report.left_out += passed_over
    report.notes += _notes(release, dataset, report)
    return report


def clips_of(release: ReleaseFolder) -> dict[str, ClipFile]:
    """The clips that the release holds. Each is checked when it is opened."""

    def opened(video_id: str) -> AbstractContextManager[Path]:
        path = release.clip(video_id)
        assert path is not None
        _require_unchanged(release, names[video_id], path)
        return nullcontext(path)

    def content(video_id: str) -> str:
        return (release.manifest or {})["files"][names[video_id]]["sha256"]

    names = clips_in(release.manifest)
    return {one: ClipFile(partial(content, one), partial(opened, one)) for one in release.clip_ids}


def _require_unchanged(release: ReleaseFolder, name: str, path: Path) -> None:
    stated = release.manifest["files"].get(name) if release.manifest else None
    if stated and not (path.is_file() and checksum(path)["sha256"] == stated["sha256"]):
        raise InputError(f"{name} is not as it was released. Get the release again.")


def _title(release: ReleaseFolder) -> str:
    if release.manifest is None:
        return release.path.resolve().name
    facts = release.manifest["facts"]
    return f"{facts.get('name', release.path.name)}, version {facts.get('version', 1)}"


def _notes(release: ReleaseFolder, dataset: Dataset, report: Report) -> Iterator[str]:
    if dataset.fact("generated"):
        yield GENERATED
    if dataset.test_withheld:
        yield (
            "The test captions are withheld. They, their number, their words and their scores are "
            "in no table or figure."
        )
    if empty := [split for split in SPLITS if split not in dataset.groups]:
        yield f"Splits with no groups: {', '.join(empty)}."
    if not release.clip_ids and any(isinstance(one.chart, Strips) for one in report.figures):
        yield "The release does not hold the clips of these frames. Check that you may print them."
    for score, signatures in sorted((dataset.fact("signatures") or {}).items()):
        yield f"The signature of {score}: {'; '.join(signatures)}"
