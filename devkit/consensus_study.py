"""The consensus captioner and its baselines, on public captions."""

import json
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from curation.core.encoders import DEFAULT_TEXT_ENCODER
from curation.core.encoders.cached import CachedTextEncoder
from curation.core.formats.captions import read_captions
from curation.core.formats.groups import Group, merge_references, read_groups
from devkit.machine_captions import MachineCaptioner
from devkit.noisy_captions import Captions, wordy_captions
from modeling.core.consensus import VARIANTS, ConsensusCaptioner, ConsensusSettings
from modeling.core.folds import make_folds

PEOPLES_CAPTIONS: dict[str, dict[str, Any]] = {
    "All videos, all captions": {},
    "Two videos, one caption each": {"max_videos": 2, "max_captions": 1, "linked_videos": 0},
}

NOISES = {"no": 0.0, "some": 0.5, "much": 1.0}


class Study:
    def __init__(self, data: Path, cache: Path) -> None:
        self.cache = cache
        self.train, self.val = (
            merge_references(read_groups(data / "abstracts" / f"{split}.jsonl"))
            for split in ("train", "val")
        )
        videos = read_captions(data / "vatex" / "validation.jsonl")
        self.captions = {video.video_id: video.captions for video in videos}
        halves = make_folds([group.video_ids for group in self.val], 2, seed=0)
        self.tuning = [group for group, half in zip(self.val, halves, strict=True) if half == 0]
        self.held_out = [group for group, half in zip(self.val, halves, strict=True) if half == 1]
        self.encoder = CachedTextEncoder(DEFAULT_TEXT_ENCODER, print)

    def of(self, groups: Sequence[Group]) -> Captions:
        return {video: self.captions[video] for group in groups for video in group.video_ids}

    @cached_property
    def machine(self) -> MachineCaptioner:
        unseen = set(self.of(self.val))
        return MachineCaptioner(self.captions, unseen, self.encoder, self.cache / "run")

    def predictions(self) -> dict[str, dict[str, list[str]]]:
        """Each input's, then each method's, captions of the held-out half."""
        path = self.cache / "predictions.json"
        if path.exists():
            return json.loads(path.read_bytes())
        inputs = {name: (self.captions, limits) for name, limits in PEOPLES_CAPTIONS.items()}
        for kind, noise in NOISES.items():
            described = self.machine.describe(self.held_out, noise, seed=9)
            inputs[f"All videos, one machine caption each, {kind} noise"] = described, {}
        wordy = wordy_captions(self.of(self.held_out), seed=2)
        inputs["All videos, one simulated wordy caption each"] = wordy, {}
        methods = {
            "plain": (VARIANTS["plain"], self.train),
            "weighted": (VARIANTS["weighted"], self.train),
            "weighted, each group alone": (ConsensusSettings(linked_videos=0), self.train),
            "weighted, no bank": (VARIANTS["weighted"], []),
        }
        written: dict[str, dict[str, list[str]]] = {name: {} for name in inputs}
        for title, (settings, bank) in methods.items():
            captioner = ConsensusCaptioner(bank, settings, encoder=self.encoder)
            for name, (captions, limits) in inputs.items():
                captioner.settings = replace(settings, **limits)
                written[name][title] = captioner.caption(self.held_out, captions)
        path.write_text(json.dumps(written))
        return written
