"""TER and specificity, which an NLI model judges from the videos' own captions."""

from itertools import islice

from curation.core.english_only import Languages
from curation.core.scoring.specificity import Background, specificity_scores, specificity_signature
from curation.core.scoring.ter import ter_scores, ter_signature
from curation.core.scoring.text import has_words
from modeling.core.metrics.registry import METRICS, Metric, MetricInputs, Statistics, mean_of_known


class Ter(Metric):
    """The share of a video's captions that entail the prediction, averaged over the videos."""

    name, title, order = "ter", "TER", 70
    needs = ("video_captions", "nli")
    languages = Languages.OF_NLI_MODEL
    bounds = (0.0, 1.0)
    shown_in: tuple[str, ...] = ("leaderboard",)
    reports_coverage = True
    signature_key = "ter"

    def values(self, inputs: MetricInputs) -> list:
        return [mean_of_known(group) for group in inputs.cached(_shares)]

    def why_undefined(self, per_group: Statistics) -> str:
        return "None of these videos has a caption of its own."

    def signature(self, inputs: MetricInputs) -> str:
        assert inputs.nli is not None
        specificity = specificity_signature(inputs.nli, inputs.cached(_background))
        return inputs.signed(f"{ter_signature(inputs.nli)}|{specificity}")


class KeptByTer(Ter):
    name, title = "ter_kept", "Videos kept by TER"
    shown_in, reports_coverage = (), False

    def values(self, inputs: MetricInputs) -> list:
        return [mean_of_known(share > 0 for share in group) for group in inputs.cached(_shares)]


class Specificity(Ter):
    name, title, order = "specificity", "Specificity", 80

    def values(self, inputs: MetricInputs) -> list:
        assert inputs.nli is not None
        items = [(t, g.video_ids) for t, g in zip(inputs.predictions, inputs.groups, strict=True)]
        scores = specificity_scores(inputs.nli, inputs.cached(_background), items, inputs.progress)
        # To leave an empty prediction out would reward a system for withholding its vague ones.
        pairs = zip(scores, inputs.predictions, strict=True)
        return [score.value if has_words(text) else 0.0 for score, text in pairs]

    def signature_marks(self, inputs: MetricInputs, per_group: Statistics) -> dict[str, str]:
        return {} if all(map(has_words, inputs.predictions)) else {self.name: "blanks-at-zero"}

    def why_undefined(self, per_group: Statistics) -> str:
        return "Too few other videos have captions to judge by."


def _background(inputs: MetricInputs) -> Background:
    return Background(inputs.video_captions or {})


def _shares(inputs: MetricInputs) -> list[list[float]]:
    """For each group, the TER of each of its videos that has captions."""
    assert inputs.nli is not None
    pairs = zip(inputs.predictions, inputs.groups, strict=True)
    items = [(text, texts) for text, group in pairs for texts in inputs.captions_of(group)]
    scores = iter(ter_scores(inputs.nli, items, inputs.progress))
    return [
        [s.count / s.premises for s in islice(scores, len(group.video_ids)) if s.count is not None]
        for group in inputs.groups
    ]


for _metric in (Ter(), KeptByTer(), Specificity()):
    METRICS.register(_metric)
