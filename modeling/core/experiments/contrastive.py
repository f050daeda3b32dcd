"""The comparisons for contrastive groups: the grid, the ablation, variance and time."""

import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from curation.core.formats.paper_tables import Table
from groupcap_common.progress import Progress
from modeling.core.captioners.contrastive import CONTRASTIVE
from modeling.core.config import CONTEXTS, POOLINGS, TrainingConfig, traversal_problem
from modeling.core.data.vocabulary import Vocabulary
from modeling.core.experiments.plan import Round, System, plan_system
from modeling.core.experiments.predictions import run_folder
from modeling.core.experiments.timing import step_seconds
from modeling.core.metrics.intervals import Videos
from modeling.core.results.rows import Row
from modeling.core.results.tables import Anchor, scores_table
from modeling.core.runs import load_run

ANCHOR = "contrastive-average-none"
_SIZES = (2, 3, 5, 6, 10, 20, 50, 100)
_TIMED_GROUPS, _REPEATS = 4, 5


class ContrastivePlan:
    """The systems and tables of these comparisons. What they do not vary is as the user set it."""

    def __init__(
        self,
        rounds: Sequence[Round],
        comparisons: Sequence[str],
        models: Sequence[str] | None,
        preset: str,
        settings: Mapping[str, Any],
        model_settings: Mapping[str, Mapping[str, Any]],
    ) -> None:
        changes = {**settings, **model_settings.get(CONTRASTIVE.name, {})}
        self._rounds = rounds
        self._base = base = CONTRASTIVE.make_settings(preset, **changes)
        groups = rounds[0].corpus.all_groups()
        targets = max(len(set(group.video_ids)) for group in groups)
        references = max(len(set(group.reference_ids)) for group in groups)
        variants: dict[str, list[dict[str, Any]]] = {
            "grid": [{"pooling": p, "context": c} for p in POOLINGS for c in CONTEXTS],
            "ablation": [
                *({"videos": count} for count in (1, 2) if count < targets),
                *({"references": count} for count in (0, 1, 3) if count < references),
                {},
            ],
            "variance": [{"pooling": pooling} for pooling in POOLINGS],
            "time": [{}],
        }
        self._systems = {
            name: [self._system(dataclasses.replace(base, **each)) for each in variants[name]]
            for name in comparisons
            if name in variants and (not models or CONTRASTIVE.name in models)
        }

    @property
    def systems(self) -> list[System]:
        """Each once, however many comparisons hold it."""
        return list({s.key: s for systems in self._systems.values() for s in systems}.values())

    def tables(
        self,
        rows: Mapping[str, Row],
        others: Sequence[Row],
        videos: Videos,
        setting: str,
        out: Path,
        progress: Progress,
    ) -> dict[str, Table]:
        """`others` are the rows that every table of scores ends with."""
        tables = {}
        for name, systems in self._systems.items():
            chosen = [rows[system.key] for system in systems]
            if name == "grid":
                anchor = Anchor(rows[ANCHOR], "Average with no context", videos)
                title = "Pooling and context"
                tables[name] = scores_table(title, [*chosen, *others], setting, anchor)
            elif name == "ablation":
                anchor = Anchor(chosen[-1], "all targets and references", videos)
                title = "Targets and references"
                tables[name] = scores_table(title, [*chosen, *others], setting, anchor)
            elif name == "variance":
                tables[name] = self._variance(systems, chosen, setting, out, progress)
            elif chosen[0].summary:
                tables[name] = self._time(progress)
        return tables

    def _system(self, config: TrainingConfig) -> System:
        key = f"contrastive-{config.pooling}-{config.context}"
        key += f"-targets-{config.videos}" if config.videos else ""
        key += f"-references-{config.references}" if config.references >= 0 else ""
        title = f"{POOLINGS[config.pooling]}; context: {CONTEXTS[config.context]}"
        return dataclasses.replace(plan_system(key, CONTRASTIVE, config, self._rounds), title=title)

    def _variance(
        self,
        systems: Sequence[System],
        rows: Sequence[Row],
        setting: str,
        out: Path,
        progress: Progress,
    ) -> Table:
        lines, records = [], []
        for system, row in zip(systems, rows, strict=True):
            targets = [
                [video for video in videos if video.role == "target"]
                for seed in range(row.summary.seeds if row.summary else 0)
                for each in self._rounds
                for videos in load_run(run_folder(out, system, seed, each)).frame_weights(
                    each.corpus.groups[each.split], each.corpus.features, progress=progress
                )
            ]
            figures = {
                name: fmean(fmean(getattr(video, name) for video in own) for own in targets if own)
                for name in ("from_sum", "from_mean")
                if any(targets)
            }
            cells = [f"{figure:.1f}" for figure in figures.values()] or ["not run"]
            lines.append([row.name, row.inputs, *cells])
            records.append({"system": row.key, "not_run": row.not_run} | figures)
        note = (
            f"{setting} The mean squared distance of a target's pooled "
            "feature from the sum over its group, which grows with the group, and from the mean. "
            f"A frame has squared norm {self._base.width}. Each run learns its own features."
        )
        header = ["Model", "Inputs", "About the sum", "About the mean"]
        return Table("Variance within a group", header, lines, records, note)

    def _time(self, progress: Progress) -> Table:
        corpus = self._rounds[0].corpus
        captions = [group.captions[0] for group in corpus.captioned("train")]
        video = min(video for video in corpus.members("train") if video in corpus.features)
        width = np.atleast_2d(corpus.features[video]).shape[1]
        lines, records = [], []
        for done, size in enumerate(_SIZES):
            progress("Timing steps", done, len(_SIZES))
            too_large = traversal_problem(size, self._base.max_frames)
            methods = [name for name in POOLINGS if name != "traversal" or not too_large]
            seconds = step_seconds(
                [dataclasses.replace(self._base, pooling=name) for name in methods],
                targets=size,
                references=0,
                input_width=width,
                vocabulary=Vocabulary.from_captions(captions, self._base.min_word_count),
                captions=captions[:_TIMED_GROUPS],
                repeats=_REPEATS,
            )
            taken = {name: 1000 * each for name, each in zip(methods, seconds, strict=True)}
            cells = [f"{taken[name]:,.1f}" if name in taken else "too large" for name in POOLINGS]
            lines.append([str(size), *cells])
            records.append({"videos": size} | {f"{name}_ms": taken.get(name) for name in POOLINGS})
        note = (
            f"Milliseconds for a training step on {len(captions[:_TIMED_GROUPS])} groups of this "
            f"many targets, with {self._base.max_frames} random frames of width {width} each. "
            f"Medians of {_REPEATS} turns, in CPU time over all threads, or clock time with CUDA."
        )
        header = ["Videos", *POOLINGS.values()]
        return Table("Time against the number of videos", header, lines, records, note, 1)
