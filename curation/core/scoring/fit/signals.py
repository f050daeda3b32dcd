"""The evidence that the judge weighs, for one caption against a few of a video's captions."""

from collections.abc import Sequence

import numpy as np

from curation.core.scoring.similarity import Sentence
from groupcap_common.vectors import unit

_STEM = 4
# Longer captions count as this long, since the weights were fitted to few of them.
_MAX_TOKENS = 14
_MIN_PROBABILITY = 1e-4


def first_signals(
    caption: Sentence,
    premises: Sequence[Sentence],
    entailments: Sequence[float],
    contradictions: Sequence[float],
) -> dict[str, float]:
    """`entailments` are probabilities for each premise, and `contradictions` for the nearest."""
    matches = np.max([caption.matches(premise) for premise in premises], axis=0)
    stems = {name[:_STEM] for premise in premises for name in premise.names}
    unsaid = sum(name[:_STEM] not in stems for name in caption.names)
    content = unit(caption.tokens.mean(axis=0))
    signals = {
        "best_entailment": logit(max(entailments)),
        "mean_entailment": logit(float(np.mean(entailments))),
        # It tells a wrong word from a detail that the video's captions merely lack.
        "least_contradiction": logit(min(contradictions)),
        "nearest_contradiction": logit(contradictions[0]),
        "best_cosine": max(caption.cosine(premise) for premise in premises),
        "best_content_cosine": max(content @ unit(one.tokens.mean(axis=0)) for one in premises),
        "mean_match": matches.mean(),
        "worst_match": matches.min(),
        "unsaid_words": np.log1p(min(unsaid, _MAX_TOKENS)),
        # Captions seldom hold a rare word even where it is true, so its absence says little.
        "rare_words": np.mean([name.startswith("##") for name in caption.names]),
        "log_length": np.log(min(len(caption.names), _MAX_TOKENS)),
        "log_captions": np.log(len(premises)),
    }
    squares = {f"{name}_squared": value**2 for name, value in signals.items()}
    # Few true captions with many details are entailed, so their length changes what counts.
    for name in ("best_entailment", "best_cosine"):
        signals[f"{name}_by_length"] = signals[name] * signals["log_length"]
    return {name: float(value) for name, value in (signals | squares).items()}


def logit(probability: float) -> float:
    bounded = min(max(probability, _MIN_PROBABILITY), 1 - _MIN_PROBABILITY)
    return float(np.log(bounded / (1 - bounded)))
