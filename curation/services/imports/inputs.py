"""Read and check all that an import was given. Nothing is written."""

from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from curation.core import media
from curation.core import release as releases
from curation.core.formats import video_folders
from curation.core.formats.captions import read_captions
from curation.core.formats.features import FeatureSource, open_features
from curation.core.formats.groups import GroupLine, merge_references, read_groups, split_of_file
from curation.core.formats.reading import ROWS_SHOWN, Reading
from curation.core.formats.records import VideoRecord
from curation.core.formats.tables import read_clip_table, read_url_table
from curation.core.hub.names import parse_address
from curation.core.languages import ENGLISH, language_name, parse_language, primary
from curation.models import Collection, FeatureSet, Split
from curation.services.features.feature_sets import check_features_fit
from curation.services.imports.options import TABLES, ImportRequest
from curation.storage import scratch_folder
from groupcap_common.errors import InputError, UserError
from groupcap_common.progress import Progress
from groupcap_common.wording import counted, some_of

_TABLE_READERS = {"clips": read_clip_table, "urls": read_url_table, "captions": read_captions}


@dataclass
class Inputs:
    """Where reading is refused, it keeps what was read until then."""

    # By input: how it was read, and the ids of the videos that it names.
    readings: dict[str, Reading] = field(default_factory=dict)
    ids: dict[str, list[str]] = field(default_factory=dict)
    files: dict[str, Path | media.FrameFolder] = field(default_factory=dict)
    records: list[list[VideoRecord]] = field(default_factory=list)
    # Those of `records` that came from the tables, by input.
    tables: dict[str, list[VideoRecord]] = field(default_factory=dict)
    # A file's name, its lines, and the split of those that name none.
    groups: list[tuple[str, list[GroupLine], str]] = field(default_factory=list)
    features: FeatureSource | None = None
    feature_set: str = "imported"
    feature_width: int = 0
    feature_facts: dict[str, str] = field(default_factory=dict)
    # The addresses in the table of URLs, which giving that table asks for.
    urls: set[str] = field(default_factory=set)
    card_facts: dict[str, object] = field(default_factory=dict)
    # The language that the collection has once they are in.
    language: str = ENGLISH
    skipped_files: int = 0
    problems: list[str] = field(default_factory=list)

    @property
    def notes(self) -> list[str]:
        """What the readers decided, and all that they skipped."""
        return [remark for reading in self.readings.values() for remark in reading.remarks()]

    @property
    def paths(self) -> dict[str, Path]:
        """Each video's file, or its folder of frames."""
        return {i: file if isinstance(file, Path) else file.path for i, file in self.files.items()}

    @property
    def ignored_columns(self) -> list[str]:
        """A sentence for each table that has some."""
        readings = (self.readings[kind] for kind in self.tables)
        return [
            f"{reading.file}: Ignored {counted(len(names), 'column')}: {some_of(names, 20)}."
            for reading in readings
            if (names := reading.ignored)
        ]

    def begin(self, kind: str, path: Path, layout: str = "") -> Reading:
        name = path.name.encode(errors="replace").decode()
        self.readings[kind] = Reading(name, layout)
        return self.readings[kind]


def read_inputs(
    collection: Collection,
    request: ImportRequest,
    inputs: Inputs,
    stack: ExitStack,
    progress: Progress,
) -> None:
    """Fill `inputs`. An import and its preview both start here."""
    request.check_inputs(request.given)
    progress("Reading the inputs")
    inputs.language = parse_language(request.language or collection.language)
    if request.videos:
        _read_videos(request, inputs, progress)
    for kind in TABLES:
        if kind in request.given:
            _read_table(request, kind, inputs, collection)
    if request.videos and not (request.default_split or request.release or request.hub):
        known = (record for records in inputs.records for record in records)
        folder, reading = Path(request.videos), inputs.readings["videos"]
        inputs.records.append(
            video_folders.take_folder_splits(folder, inputs.paths, known, reading)
        )
    if request.groups:
        _read_groups(request, inputs)
    if request.release or request.hub:
        path = _download(request, stack, progress) if request.hub else Path(request.release)
        _read_release(path, inputs, stack)
        if not request.language:
            _take_release_language(collection, inputs)
    for _, lines, default_split in inputs.groups:
        for name in Split.values:
            merge_references([line for line in lines if (line.split or default_split) == name])
    if request.features:
        _read_features(request, inputs, stack)
    if inputs.features is not None:
        name = request.feature_set or inputs.feature_facts.get("name") or inputs.feature_set
        if width := inputs.features.likely_width():  # before gigabytes are read
            check_features_fit(collection, name, {}, width, replace=True)
        inputs.feature_set, inputs.feature_width = name, inputs.features.check(progress)
        check_features_fit(
            collection, name, inputs.features, inputs.feature_width, replace=request.replace
        )


def _read_videos(request: ImportRequest, inputs: Inputs, progress: Progress) -> None:
    folder = Path(request.videos)
    reading = inputs.begin("videos", folder, "folder of videos")
    scan = media.scan_folder(folder, request.frames_fps)
    if not scan.videos or len(request.given) == 1:
        media.require_usable_video(reading.file, scan, progress)
    inputs.files, inputs.ids["videos"] = scan.videos, list(scan.videos)
    tables = [] if request.captions else video_folders.metadata_files(folder, inputs.paths)
    scan.unskip([table.relative_to(folder) for table in tables])
    inputs.skipped_files, inputs.problems, reading.notes = scan.skipped, scan.problems, scan.notes
    for table in tables:
        name = media.describe_video(table, folder)
        inputs.records.append(
            video_folders.read_metadata(table, name, inputs.paths, request.default_split, reading)
        )
    reading.columns = ["File", "Video id"]
    reading.rows = [
        [media.describe_video(video, folder), video_id]
        for video_id, video in islice(scan.videos.items(), ROWS_SHOWN)
    ]


def _read_table(request: ImportRequest, kind: str, inputs: Inputs, collection: Collection) -> None:
    path = Path(getattr(request, kind))
    reading = inputs.begin(kind, path)
    stored = collection.videos.values_list("video_id", flat=True) if collection.pk else ()
    known = video_folders.ids_by_path(path, inputs.paths)
    known |= {video_id: video_id for ids in (stored, *inputs.ids.values()) for video_id in ids}
    columns = request.columns_of(kind)
    records = _TABLE_READERS[kind](
        path, columns=columns, reading=reading, known_ids=known, language=inputs.language
    )
    video_folders.take_file_split(records, reading, request.default_split)
    inputs.records.append(records)
    inputs.tables[kind] = records
    inputs.ids[kind] = [record.video_id for record in records]
    if kind == "urls":
        inputs.urls = {record.url for record in records if record.url}


def _read_groups(request: ImportRequest, inputs: Inputs) -> None:
    path = Path(request.groups)
    reading = inputs.begin("groups", path, "groups in AbstrActs' format")
    lines = read_groups(path, need_captions=False)
    if not request.default_split and not all(line.split for line in lines):
        reading.split = split_of_file(path)
        cause = "after the file's name" if reading.split else "by default (see --split)"
        reading.note(f"Lines that name no split go to {reading.split or Split.TRAIN}, {cause}.")
    inputs.groups.append((path.name, lines, request.default_split or reading.split or "train"))
    members = (member for line in lines for member in (*line.videos, *line.references))
    inputs.ids["groups"] = list(dict.fromkeys(member.video_id for member in members))
    reading.columns = ["Caption", "Videos"]
    reading.rows = [
        [line.caption or "", some_of([member.video_id for member in line.videos], 10)]
        for line in lines[:ROWS_SHOWN]
    ]
    if 0 < (bare := sum(line.caption is None for line in lines)) < len(lines):
        reading.note(f"It has {counted(bare, 'line')} with no caption.")


def _read_features(request: ImportRequest, inputs: Inputs, stack: ExitStack) -> None:
    path = Path(request.features)
    reading = inputs.begin("features", path, "features")
    inputs.features = features = stack.enter_context(open_features(path, request.features_key))
    reading.layout, reading.notes = features.layout, features.notes
    inputs.skipped_files += features.skipped
    inputs.feature_facts, inputs.ids["features"] = {}, list(features)
    reading.columns = ["Video id", "Frames", "Width"]
    # The check of all arrays names the faulty ones together.
    with suppress(InputError):
        reading.rows = [[i, *map(str, features[i].shape)] for i in islice(features, ROWS_SHOWN)]


def _take_release_language(collection: Collection, inputs: Inputs) -> None:
    """An empty collection takes the language that a release states. Any other keeps its own."""
    if not (stated := inputs.card_facts.get("language")):
        return
    language = parse_language(str(stated))
    if not collection.videos.exists():
        inputs.language = language
    elif primary(language) != primary(inputs.language):
        inputs.readings["release"].note(
            f"It is in {language_name(language)}, and the collection stays in "
            f"{language_name(inputs.language)}. To change that, set the collection's language."
        )


def _download(request: ImportRequest, stack: ExitStack, progress: Progress) -> Path:
    """The folder is named after the version, which the import's notes then show."""
    from curation.core.hub.download import download_release

    scratch = stack.enter_context(scratch_folder())
    (folder := scratch / ".download").mkdir()
    version = download_release(
        request.hub, folder, use_token=request.use_hub_token, progress=progress
    )
    progress(f"Fetched version {version} of {parse_address(request.hub)[0]}.")
    return folder.rename(scratch / f"version {version}")


def _read_release(path: Path, inputs: Inputs, stack: ExitStack) -> None:
    reading = inputs.begin("release", path, "release")
    if path.is_file():
        path = releases.unzip_release(path, stack.enter_context(scratch_folder()) / "release")
    release = releases.open_release(path)
    if release.manifest is not None:
        if problems := releases.verify_release(path):
            raise UserError(
                f"The release does not match its checksums. {' '.join(problems[:3])} To take "
                "changed files as they are, import them as groups and captions."
            )
        inputs.card_facts = release.manifest["facts"]
    skipped = release.skipped_files()
    inputs.skipped_files += len(skipped)
    reading.notes += skipped.sentences()
    inputs.records.append(release.videos())
    if clips := release.clips():
        # A folder of videos that is given too may hold the originals.
        inputs.files = {**clips, **inputs.files}
        reading.note(f"It holds {counted(len(clips), 'clip')}.")
    groups = [(f"{split}.jsonl", release.lines(split), split) for split in release.splits]
    inputs.groups += groups
    inputs.ids["release"] = [record.video_id for record in inputs.records[-1]]
    reading.columns = ["Split", "Lines"]
    reading.rows = [[split, str(len(lines))] for _, lines, split in groups]
    if (features := release.features()) is not None:
        inputs.features = stack.enter_context(features)
        stated = inputs.card_facts.get("features")
        if isinstance(stated, dict) and stated.get("kind") in FeatureSet.Kind.values:
            inputs.feature_facts = {key: str(value or "") for key, value in stated.items()}
