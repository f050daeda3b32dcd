"""Run the comparisons: plan, train what is not trained yet, score, and write the tables."""

import dataclasses
import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from curation.core.chat.names import is_chat_model
from curation.core.chat.store import FileReplies, ReplyStore
from groupcap_common.errors import InputError
from groupcap_common.progress import Progress, silent
from groupcap_common.wording import counted
from modeling.core.captioners.contrastive import CONTRASTIVE
from modeling.core.captioners.registry import CAPTIONERS
from modeling.core.data.corpus import Corpus, open_corpus
from modeling.core.data.missing import left_out_of
from modeling.core.experiments import contrastive
from modeling.core.experiments.plan import (
    ANCHOR,
    COMPARISONS,
    Round,
    System,
    choose_split,
    plan_rounds,
    plan_system,
    plan_systems,
)
from modeling.core.experiments.predictions import check_earlier_runs
from modeling.core.experiments.prompted import plan_prompted
from modeling.core.experiments.report import write_report
from modeling.core.experiments.scoreboard import Scoreboard
from modeling.core.experiments.uploads import read_uploads
from modeling.core.metrics import evaluate
from modeling.core.metrics.left_out import LeftOut
from modeling.core.results.human import human_row, score_people
from modeling.core.results.rows import summarize
from modeling.core.results.tables import Anchor, row_record, scores_table
from modeling.core.runs.folder import claim, read_json, write_json

_FORMAT_VERSION = 1
_RECORD = "experiment.json"
_REPLIES = "replies.sqlite"
_MAX_SEEDS = 100
_ANCHORS = {ANCHOR: "soft alignment of two videos", contrastive.ANCHOR: "Average with no context"}


def run_experiments(
    release: Path,
    out: Path,
    *,
    features: Path | None = None,
    captions: Path | None = None,
    features_kind: str | None = None,
    features_fps: float | None = None,
    comparisons: Sequence[str] | None = None,
    models: Sequence[str] | None = None,
    preset: str = "small",
    settings: Mapping[str, Any] | None = None,
    model_settings: Mapping[str, Mapping[str, Any]] | None = None,
    shots: Sequence[int] = (),
    chat_settings: Mapping[str, Any] | None = None,
    predictions: Mapping[str, Sequence[Path]] | None = None,
    prediction_inputs: Mapping[str, str] | None = None,
    all_groups: bool = False,
    seeds: int = 3,
    split: str | None = None,
    folds: int | None = None,
    meteor15: bool = False,
    extra_metrics: Sequence[str] = (),
    progress: Progress = silent,
    on_skip: Callable[[str], None] | None = None,
) -> dict[str, Any]:
    """Write report.md, tables/, predictions/ and results.json into `out`; return the results.

    Called again it resumes, and may add seeds, models or comparisons. `settings` change every
    model and `model_settings` one. `on_skip` hears of each row that lacks its inputs, before any
    training starts. Where groups have references, the default comparisons are the contrastive.
    A chat model among `models` gets a row for each number of `shots`, with `chat_settings`.
    Each name in `predictions` gets a row in every table, with its files as its seeds. Groups whose
    videos are missing are left out of every row's scores, unless `all_groups` is set.
    """
    out, settings, model_settings = Path(out), settings or {}, model_settings or {}
    if not 1 <= seeds <= _MAX_SEEDS:
        raise InputError(f"Ask for 1 to {_MAX_SEEDS} seeds, not {seeds}.")
    with open_corpus(
        release,
        features=features,
        captions=captions,
        features_kind=features_kind,
        features_fps=features_fps,
    ) as corpus:
        split = choose_split(corpus, split, folds)
        rounds = plan_rounds(corpus, split, folds)
        groups = corpus.groups[split]
        usual = CONTRASTIVE.comparisons if any(g.reference_ids for g in groups) else COMPARISONS
        comparisons = list(dict.fromkeys(comparisons or usual))
        choices = rounds, comparisons, models, preset, settings, model_settings
        systems = plan_systems(*choices)
        contrasts = contrastive.ContrastivePlan(*choices)
        systems += contrasts.systems
        if chatting := [name for name in models or () if is_chat_model(name)]:
            systems += plan_prompted(chatting, shots, chat_settings or {}, rounds)
            comparisons = list(dict.fromkeys([*comparisons, "architecture"]))
        elif shots or chat_settings:
            raise InputError("Shots and a chat model's limits need --model openai:NAME or hf:NAME.")
        notes: list[str] = []
        uploads = read_uploads(predictions or {}, prediction_inputs or {}, groups, notes.append)
        baselines = _baselines(rounds)
        asked = systems or [system for system in baselines if system.key in (models or ())]
        if not asked and not uploads:
            raise InputError("None of these models is in these comparisons.")
        _announce([system.missing for system in asked], bool(uploads), on_skip)
        identity = {"split": split, "folds": folds} | _digests(corpus, progress)
        scorer = partial(
            evaluate,
            video_captions=corpus.video_captions or None,
            language=corpus.language,
            meteor15=meteor15,
            extra=extra_metrics,
        )
        left_out = LeftOut() if all_groups else left_out_of(groups, corpus)

        with claim(out, _RECORD):
            _check_same(out, identity)
            for system in systems:
                check_earlier_runs(system, seeds, rounds, out)
            write_json(out / _RECORD, {"format_version": _FORMAT_VERSION} | identity)
            replies = FileReplies(out / _REPLIES) if chatting else ReplyStore()
            board = Scoreboard(groups, left_out, scorer, notes, progress)
            for system in (*baselines, *systems):
                board.run(system, seeds, rounds, out, replies)
            _announce([board.rows[system.key].not_run for system in asked], bool(uploads), None)
            # Uploads and people are in every table of scores.
            others = [board.score(u.key, u.name, u.inputs, u.seeds) for u in uploads]
            if people := score_people(groups, left_out, scorer):
                others.append(human_row(summarize(people)))
            rows = [*(board.rows[s.key] for s in board.systems), *others]

            setting = _setting(corpus, split, folds, seeds, systems)
            videos = board.first.videos
            key = ANCHOR if ANCHOR in board.rows else contrastive.ANCHOR
            anchor = None
            if key in board.rows:
                anchor = Anchor(board.rows[key], _ANCHORS[key], videos)
            tables = board.comparisons(comparisons if systems else [], others, setting, anchor)
            tables |= contrasts.tables(board.rows, others, videos, setting, out, progress)
            if not tables:
                tables["results"] = scores_table("Results", rows, setting)
            tables |= board.breakdowns(rows, setting) | board.examples
            write_report(out, tables, notes := list(dict.fromkeys(notes)))
            results = {
                "format_version": _FORMAT_VERSION,
                "setting": f"{setting} {left_out.note(board.first.coverage['groups'])}".strip(),
                "signature": board.first.signature,
                "rows": [row_record(row, anchor) for row in rows],
                "notes": notes,
            }
            write_json(out / "results.json", results)
    return results


def _announce(
    reasons: Sequence[str], has_uploads: bool, on_skip: Callable[[str], None] | None
) -> None:
    """`reasons` says for each system why it cannot run, and is empty for one that can."""
    distinct = list(dict.fromkeys(filter(None, reasons)))
    if all(reasons) and not has_uploads:
        raise InputError("\n".join(["No model has its inputs.", *distinct]))
    for reason in distinct:
        if on_skip:
            on_skip(reason)


def _baselines(rounds: Sequence[Round]) -> list[System]:
    systems = [
        plan_system(name, captioner, captioner.make_settings(), rounds)
        for name, captioner in CAPTIONERS.items()
        if captioner.is_baseline
    ]
    return [dataclasses.replace(system, comparisons=tuple(COMPARISONS)) for system in systems]


def _setting(
    corpus: Corpus, split: str, folds: int | None, seeds: int, systems: Sequence[System]
) -> str:
    trains = any(system.trains and not system.missing for system in systems)
    text = f"{counted(len(corpus.groups[split]), 'group')} of {split}"
    if folds:
        text += f", in {folds} folds that share no video, each scored by models trained on others"
    elif split == "val" and trains:
        text += ", which also chose the checkpoints, so the scores lean high"
    if corpus.model_written:
        text += f". Model-written among the videos' given captions: {corpus.model_written:,}"
    return f"{text}. One seed." if trains and seeds == 1 else f"{text}."


def _digests(corpus: Corpus, progress: Progress) -> dict[str, str | None]:
    groups = {
        split: [[group.video_ids, group.reference_ids, group.captions] for group in groups]
        for split, groups in corpus.groups.items()
    }
    captions = sorted(
        (v, own, corpus.video_splits.get(v)) for v, own in corpus.video_captions.items()
    )
    features = hashlib.sha256()
    for done, video in enumerate(sorted(corpus.features)):
        if done % 256 == 0:
            progress("Checking features", done, len(corpus.features))
        features.update(video.encode() + corpus.features[video].tobytes())
    return {
        "groups": hashlib.sha256(json.dumps(groups).encode()).hexdigest(),
        "captions": hashlib.sha256(json.dumps(captions).encode()).hexdigest() if captions else None,
        "features": features.hexdigest() if corpus.features else None,
        "features_kind": corpus.features_kind,
    }


def _check_same(out: Path, identity: Mapping[str, Any]) -> None:
    """An input that was absent may be given later: nothing was trained on it."""
    if not (out / _RECORD).exists():
        return
    stored = read_json(out / _RECORD)
    for name, value in ({"format_version": _FORMAT_VERSION} | dict(identity)).items():
        added = stored.get(name) is None and name in ("captions", "features", "features_kind")
        if stored.get(name) != value and not added:
            raise InputError(
                f"{out} holds an experiment that differs in its {name.replace('_', ' ')}. "
                "Repeat its command to resume it, or choose another folder."
            )
