"""Consensus, by its weighted and its plain method."""

from collections.abc import Sequence
from typing import Any

from curation.core.encoders import DEFAULT_TEXT_ENCODER, MULTILINGUAL_TEXT_ENCODER
from curation.core.encoders.cached import CachedTextEncoder
from curation.core.formats.groups import Group
from groupcap_common.wording import counted
from modeling.core.captioners.registry import CAPTIONERS, BaseCaptioner, Context, Predictor
from modeling.core.consensus import VARIANTS, ConsensusCaptioner, ConsensusSettings
from modeling.core.data.corpus import Corpus


class Consensus(BaseCaptioner):
    name, title, order = "consensus", "Consensus", 60
    description = "No training: the caption that the videos' own and those of train agree on."
    settings_class = ConsensusSettings
    comparisons = {"architecture": [2]}
    uses_bank = recommended = True

    def settings_for_videos(self, count: int) -> dict[str, Any]:
        return {"max_videos": count, "max_captions": 1, "linked_videos": 0}

    def describe_inputs(self, settings: ConsensusSettings, features_kind: str | None) -> str:
        count = settings.max_captions
        captions = "one given caption" if count == 1 else f"up to {count:,} given captions"
        inputs = f"{captions} per video; first {counted(settings.max_videos, 'video')}"
        if settings.method == "plain" or not settings.linked_videos:
            return inputs
        return f"{inputs}, and up to {settings.linked_videos:,} of overlapping groups"

    def english_only(self, settings: ConsensusSettings) -> str:
        if settings.method == "plain" and settings.encoder != DEFAULT_TEXT_ENCODER:
            return ""
        return f"Use consensus-plain with a multilingual encoder: {MULTILINGUAL_TEXT_ENCODER}."

    def load(self, settings: ConsensusSettings, context: Context) -> Predictor:
        bank, own = context.corpus.captioned("train"), context.corpus.video_captions
        encoder = CachedTextEncoder(settings.encoder, context.note, context.progress)
        consensus = ConsensusCaptioner(
            bank, settings, bank_video_captions=own, encoder=encoder, progress=context.progress
        )
        return lambda groups: consensus.caption(groups, own, context.progress)


class PlainConsensus(Consensus):
    name, title = "consensus-plain", "Consensus (plain)"
    defaults = VARIANTS["plain"].to_dict()
    comparisons, recommended = {}, False

    def problems(self, settings: Any, corpus: Corpus, groups: Sequence[Group]) -> list[str]:
        if (problems := super().problems(settings, corpus, groups)) or corpus.captioned("train"):
            return problems
        return [f"{self.name} needs captioned groups in train, or give them with --train."]


CAPTIONERS.register(Consensus())
CAPTIONERS.register(PlainConsensus())
