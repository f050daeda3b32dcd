"""Caption with a trained run. Its folder is all that it needs."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from curation.core.errors import InputError
from curation.core.formats.groups import Group
from jobs.progress import Progress, silent
from modeling.core.config import MODELS, TrainingConfig
from modeling.core.corpus import Corpus, candidates, choose_videos, load_frames
from modeling.core.inputs import missing_from_groups
from modeling.core.run_folder import read_curves, read_record

if TYPE_CHECKING:
    from modeling.core.stages import Stage

__all__ = ["Prediction", "TrainedRun", "load_run", "read_curves"]


@dataclass(frozen=True)
class Prediction:
    """`intermediate` has a cascade's own caption of each video that it read; else it is empty."""

    caption: str
    intermediate: list[str] = field(default_factory=list)


class TrainedRun:
    """Made by `load_run`. `inputs` says, for a table, what the run was trained to read."""

    def __init__(self, record: dict[str, Any], stages: Mapping[str, "Stage"]) -> None:
        self.config = TrainingConfig.from_dict(record["config"])
        self.inputs: str = record["inputs"]
        self.summary: dict[str, Any] | None = record["summary"]
        self._feature_width = record["feature_width"]
        self._stages = stages

    def caption(
        self,
        groups: Sequence[Group],
        *,
        video_captions: Mapping[str, Sequence[str]] | None = None,
        features: Mapping[str, np.ndarray] | None = None,
        beam: int | None = None,
        progress: Progress = silent,
    ) -> list[Prediction]:
        """One prediction for each group, in order. The groups' own captions are never read."""
        config = self.config if beam is None else dataclasses.replace(self.config, beam=beam)
        corpus = Corpus(video_captions=video_captions or {}, features=features or {})
        kind = MODELS[config.model].reads
        if problems := missing_from_groups(config, groups, corpus, kind, "these groups"):
            raise InputError(problems[0])
        available = corpus.having(kind)
        read = [choose_videos(candidates(g.video_ids, config, available), config) for g in groups]
        videos = sorted({video for group in read for video in group})

        sources: Mapping[str, Any]
        if kind == "captions":
            sources = {video: corpus.video_captions[video][0] for video in videos}
        else:
            sources = load_frames(corpus.features, videos, config.max_frames, progress)
            if videos and (width := sources[videos[0]].shape[1]) != self._feature_width:
                raise InputError(
                    f"This run was trained on features of width {self._feature_width}, and these "
                    f"have width {width}. Use the encoder that made the run's features."
                )
        if "video" in self._stages:
            alone = [[sources[video]] for video in videos]
            written = self._stages["video"].write(alone, config.beam, progress)
            sources = dict(zip(videos, written, strict=True))
        inputs: list[list[Any]] = [[sources[video] for video in group] for group in read]
        if "group" not in self._stages:
            return [Prediction(group[0] if group else "") for group in inputs]
        captions = self._stages["group"].write(inputs, config.beam, progress)
        return [
            Prediction(caption, group if "video" in self._stages else [])
            for caption, group in zip(captions, inputs, strict=True)
        ]


def load_run(folder: Path | str) -> TrainedRun:
    """A run with its best weights so far, on CUDA when there is one. Nothing is downloaded."""
    record = read_record(Path(folder))
    config = TrainingConfig.from_dict(record["config"])
    from modeling.core.stages import load_stage

    stages = {name: load_stage(Path(folder) / name, config) for name in record["stages"]}
    return TrainedRun(record, stages)
