"""Import and export beside SQLite's own bulk insert and read of the same rows.

Videos get VATEX's validation captions in turn, ten each. Groups and their scores are synthetic.
The import's peer is handed the finished rows of the videos, captions and search words, and inserts
them under the same indexes and durability. The export's peer fetches the rows that a release is
made from, and a plain script turns those into the lines that the release must equal.
"""

import csv
import json
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import chain, cycle, islice
from pathlib import Path
from statistics import fmean
from typing import Any

from benchmarks.speed.memory import with_peak_memory
from benchmarks.speed.results import Bench, Comparison, Growth, timed

VIDEOS = 41_250
MAX_SLOWDOWN = 3
MAX_BYTES = 10**9
ROWS_PER_STATEMENT = 500

IMPORTED_TABLES = ("curation_video", "curation_videocaption", "curation_videowords")
# Each row that a release is made from, with only the columns that bear on it. No joins, no sorting.
RELEASED_COLUMNS = {
    "curation_video": 'id, video_id, split, source_video_id, start, "end", source_duration',
    "curation_videocaption": "video_id, text, source",
    "curation_group": "id, key, split, held",
    "curation_member": "group_id, video_id, role, similarity",
    "curation_caption": "id, group_id, text, source, revision, review, dropped, verdict, "
    "video_scores, fits, specificity",
    "curation_captionrevision": "id, caption_id, number",
    "curation_score": "revision_id, member_id, kind, signature",
}


def _videos(data: Path, count: int) -> Iterator[tuple[str, list[str]]]:
    lines = (data / "vatex" / "validation.jsonl").read_bytes().splitlines()
    for number, video in enumerate(islice(cycle(map(json.loads, lines)), count)):
        start = 10 * (number // len(lines))
        yield f"{video['video_id'][:11]}_{start:06}_{start + 10:06}", video["captions"]


def caption_file(bench: Bench, count: int, suffix: str) -> Path:
    path = bench.scratch / f"captions{suffix}"
    with path.open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file)
        if suffix == ".csv":
            table.writerow(["video_id", "caption"])
        for video, captions in _videos(bench.data, count):
            if suffix == ".csv":
                table.writerows((video, text) for text in captions)
            else:
                print(json.dumps({"video_id": video, "captions": captions}), file=file)
    return path


def _new_collection() -> Any:
    from groupcap.workspace import open_workspace

    open_workspace()
    from accounts.services import operator
    from curation.services.collections.setup import create_collection

    return create_collection("benchmark", operator())


def _job(collection: Any, kind: str, **arguments: Any) -> Any:
    from accounts.services import operator
    from jobs.runner import run_now

    return run_now(kind, arguments, owner=operator(), scope=collection.scope)


def _export(collection: Any, folder: Path) -> None:
    """What `groupcap export` does once the workspace is open."""
    from curation.services.releases.exporting import copy_release
    from curation.services.releases.versions import find_release

    copy_release(find_release(collection, _job(collection, "release")["version"]), folder)


def _add_scored_groups(collection: Any, count: int) -> None:
    """A group of six for each video, with one scored caption that passed the filter."""
    import numpy as np
    from django.db import transaction
    from django.db.models.functions import Random

    from benchmarks.pages import GROUP_SIZE, add_groups
    from curation.models import Caption, Member

    with transaction.atomic():
        # The synthetic scores are of this hash. Under any other, the export would score anew.
        collection.videos.update(captions_hash="0" * 32)
        add_groups(collection, count, np.random.default_rng(0))
        Caption.objects.update(verdict="passed", review="pending", fits=[0.7512] * GROUP_SIZE)
        collection.groups.update(state="passed")
        Member.objects.update(similarity=Random())


def _connect(path: Path | None = None) -> "closing[sqlite3.Connection]":
    """Without Django, and with the workspace's settings: it is as safe against a power cut."""
    from django.db import connection

    database = sqlite3.connect(path or connection.settings_dict["NAME"])
    database.executescript(connection.settings_dict["OPTIONS"]["init_command"])
    database.execute("PRAGMA foreign_keys=ON")
    return closing(database)


def _bulk_insert(database: sqlite3.Connection, tables: dict[str, list[tuple]]) -> None:
    """One transaction. Many rows a statement is quicker here than `executemany` of single rows."""
    with database:
        for table, rows in tables.items():
            slots = f"({','.join('?' * len(rows[0]))})"
            for start in range(0, len(rows), ROWS_PER_STATEMENT):
                some = rows[start : start + ROWS_PER_STATEMENT]
                database.execute(
                    f"INSERT INTO {table} VALUES {','.join([slots] * len(some))}",
                    list(chain.from_iterable(some)),
                )


def _read(database: sqlite3.Connection, columns: dict[str, str]) -> dict[str, list[tuple]]:
    return {
        table: database.execute(f"SELECT {names} FROM {table}").fetchall()
        for table, names in columns.items()
    }


def _row(step: str, peer: float, ours: float, peak: int, same: int, total: int) -> Comparison:
    return Comparison(
        step,
        peer=f"{peer:.1f} s",
        ours=f"{ours:.1f} s, {peak / 1e6:,.0f} MB",
        result=f"{ours / peer:.1f}x as long",
        target=f"within {MAX_SLOWDOWN}x, under 1 GB",
        met=ours <= MAX_SLOWDOWN * peer and peak < MAX_BYTES,
        agreement=f"{same:,} of {total:,} equal",
        agrees=same == total,
    )


def _compare_import(bench: Bench, collection: Any, empty: Path, suffix: str) -> Comparison:
    path, theirs = caption_file(bench, VIDEOS, suffix), bench.scratch / f"peer{suffix}.sqlite3"
    with _connect(empty) as source, _connect() as ours, _connect(theirs) as peer:
        source.backup(ours)
        source.backup(peer)
        work = partial(_job, collection, "import", captions=str(path))
        (_, seconds), peak = with_peak_memory(lambda: timed(work))
        tables = _read(ours, dict.fromkeys(IMPORTED_TABLES, "*"))
        _, peer_seconds = timed(lambda: _bulk_insert(peer, tables))
        stored = ours.execute(
            "SELECT v.video_id, text FROM curation_videocaption c "
            "JOIN curation_video v ON v.id = c.video_id ORDER BY c.id"
        ).fetchall()
    given = [(video, text.strip()) for video, own in _videos(bench.data, VIDEOS) for text in own]
    same = sum(a == b for a, b in zip(given, stored, strict=False))
    step = f"Import of {len(given):,} captions, {'CSV' if suffix == '.csv' else 'JSON Lines'}"
    return _row(step, peer_seconds, seconds, peak, same, max(len(given), len(stored)))


def _write_plainly(tables: dict[str, list[tuple]], folder: Path) -> None:
    """A script's way from these rows to two of a release's files: no checks, hashes or card."""
    videos, clips = {}, {}
    for pk, name, split, source, start, end, _ in tables["curation_video"]:
        clips[pk] = {"source_video_id": source, "start": start, "end": end}
        own = {"captions": [], "caption_sources": []}
        videos[pk] = {"video_id": name, **own, "split": split, **clips[pk]}
    for pk, text, source in tables["curation_videocaption"]:
        videos[pk]["captions"].append(text)
        videos[pk]["caption_sources"].append(source)
    members = defaultdict(list)
    for group, pk, _, similarity in tables["curation_member"]:
        members[group].append((pk, round(similarity, 4)))
    keys = {pk: key for pk, key, *_ in tables["curation_group"]}

    def lines() -> Iterator[dict]:
        for _, group, text, source, *_, verdict, scores, fits, specific in tables[
            "curation_caption"
        ]:
            scores = json.loads(scores)
            yield {
                "caption": text,
                "abstractness": round(fmean(abstract for _, _, abstract, _ in scores), 4),
                "videos": [
                    {"video_id": videos[pk]["video_id"], "ter_score": ter, "ter_premises": premises}
                    | {"similarity": similarity, **clips[pk], "fit": fit}
                    for (pk, similarity), (ter, premises, *_), fit in zip(
                        members[group], scores, json.loads(fits), strict=True
                    )
                ],
                "specificity": round(specific, 4),
                "verdict": verdict,
                "group_id": keys[group],
                "source": source,
            }

    folder.mkdir()
    for name, rows in (("train", lines()), ("video_captions", videos.values())):
        with (folder / f"{name}.jsonl").open("w", encoding="utf-8") as file:
            for row in rows:
                print(json.dumps(row, ensure_ascii=False, separators=(",", ":")), file=file)


def _lines(folder: Path) -> Counter[bytes]:
    return Counter(
        line for path in folder.glob("*.jsonl") for line in path.read_bytes().splitlines()
    )


def _compare_export(bench: Bench, collection: Any) -> Comparison:
    _add_scored_groups(collection, VIDEOS)
    ours, theirs = bench.scratch / "release", bench.scratch / "plain"
    (_, seconds), peak = with_peak_memory(lambda: timed(lambda: _export(collection, ours)))
    with _connect() as peer:
        tables, peer_seconds = timed(lambda: _read(peer, RELEASED_COLUMNS))
    script_seconds = peer_seconds + timed(lambda: _write_plainly(tables, theirs))[1]
    released, expected = _lines(ours), _lines(theirs)
    same, total = (released & expected).total(), (released | expected).total()
    row = _row(f"Export of {VIDEOS:,} groups", peer_seconds, seconds, peak, same, total)
    return replace(row, peer=f"{row.peer}; {script_seconds:.1f} s if it also writes the lines")


def compare(bench: Bench) -> Iterator[Comparison]:
    collection, empty = _new_collection(), bench.scratch / "empty.sqlite3"
    with _connect() as workspace, _connect(empty) as copy:
        workspace.backup(copy)
    yield _compare_import(bench, collection, empty, ".csv")
    yield _compare_import(bench, collection, empty, ".jsonl")
    yield _compare_export(bench, collection)


def _prepare_import(bench: Bench, videos: int) -> Callable[[], object]:
    path = caption_file(bench, videos, ".jsonl")
    return partial(_job, _new_collection(), "import", captions=str(path))


def _prepare_export(bench: Bench, groups: int) -> Callable[[], object]:
    collection = _new_collection()
    _job(collection, "import", captions=str(caption_file(bench, groups, ".jsonl")))
    _add_scored_groups(collection, groups)
    return partial(_export, collection, bench.scratch / "release")


GROWTH = [
    Growth("Import", VIDEOS // 10, "videos", _prepare_import),
    Growth("Export", VIDEOS // 10, "groups", _prepare_export),
]
