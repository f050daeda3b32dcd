"""People's verdict on runs: the share of a split's videos that a run's caption is true of."""

from collections.abc import Sequence
from dataclasses import dataclass

from curation.core.caption_text import tidy
from curation.core.verification.sampling import Candidate
from curation.core.verification.share import Finding, finding_of
from curation.models import Release, Study
from curation.services.rows import content_hash
from curation.services.verification.samples import Plan, draw_sample, questions_of
from curation.services.verification.studies import pairs_of
from curation.services.verification.tallies import tallies
from groupcap_common.errors import UserError
from modeling.core.human_options import EvaluateOptions
from modeling.models import Result
from modeling.services.runs.catalog import scored_splits
from modeling.services.runs.evaluations import left_out_by_any
from modeling.services.runs.files import load_json

HUMAN = "human"
_FULL_STOPS = " .!\N{IDEOGRAPHIC FULL STOP}"


@dataclass(frozen=True)
class HumanScore:
    """In percent, as the metrics are."""

    study: int
    score: float
    interval: tuple[float, float]
    finding: Finding
    # Results with the same value here were judged on the same videos.
    sample: str


def as_shown(caption: str) -> str:
    """Without the capitals and full stops that would tell the models apart."""
    return tidy(caption).lower().rstrip(_FULL_STOPS)


def plan_evaluation(release: Release, options: EvaluateOptions) -> Plan:
    """One sample of groups' videos for all runs. Runs that wrote the same share the question."""
    split = options.split or (scored_splits(release) or ["val"])[-1]
    results = _results(release, split, options.runs)
    groups = left_out_by_any(results).kept(load_json(results[0].predictions_file))
    pairs = [Candidate(split, g["image_id"], "", v) for g in groups for v in g["videos"]]
    sample = draw_sample(release, list(dict.fromkeys(pairs)), options)
    of_runs = {}
    for result in results:
        said = {g["image_id"]: g["caption"] for g in load_json(result.predictions_file)}
        of_runs[result.run_id] = [
            pair._replace(caption=as_shown(said[pair.group_id])) for pair in sample.drawn
        ]
    asked = {pair for own in of_runs.values() for pair in own if pair.caption}
    # In an order that says nothing of the run.
    questions = questions_of(sorted(asked, key=lambda pair: content_hash(options.seed, pair)))
    in_order = (Candidate(*item, video) for item, videos in questions.items() for video in videos)
    places = {pair: place for place, pair in enumerate(in_order)}
    design = {
        "split": split,
        "sample": content_hash(sample.drawn),
        # The place of each of a run's pairs among the study's, or null for an empty caption.
        "runs": {str(run): [places.get(pair) for pair in own] for run, own in of_runs.items()},
    }
    return Plan(Study.Purpose.EVALUATE, release, options, sample, questions, design)


def _results(release: Release, split: str, runs: Sequence[int]) -> list[Result]:
    results = list(Result.objects.filter(run__release=release, split=split).order_by("run"))
    if unknown := set(runs) - {result.run_id for result in results}:
        raise UserError(f"Run {min(unknown)} has no captions for {split} of {release}.")
    if not results:
        raise UserError(f"No run has captions for {split} of {release} yet.")
    if runs:
        return [result for result in results if result.run_id in runs]
    asked = {int(run) for study in _studies(release, split) for run in study.design["runs"]}
    if waiting := [result for result in results if result.run_id not in asked]:
        return waiting
    raise UserError(f"Every run on {split} is in a study already. Name runs to ask about again.")


def _studies(release: Release, split: str) -> list[Study]:
    studies = release.studies.filter(purpose=Study.Purpose.EVALUATE, design__split=split)
    return list(studies.order_by("pk"))


def study_scores(study: Study) -> dict[int, HumanScore]:
    """By run. It is empty before the first vote. An empty caption is false, with no vote."""
    found = [tally for _, tally in sorted(tallies(pairs_of(study)).items())]
    scores = {}
    for run, places in study.design["runs"].items() if any(t.votes for t in found) else ():
        asked = [found[place] for place in places if place is not None]
        finding = finding_of(asked, known_false=len(places) - len(asked))
        interval = 100 * finding.low, 100 * finding.high
        sample = study.design["sample"]
        scores[int(run)] = HumanScore(study.pk, 100 * finding.share, interval, finding, sample)
    return scores


def human_scores(release: Release, split: str) -> dict[int, HumanScore]:
    """By run. Of several studies, the one that has decided the most of its pairs counts."""
    scores = [each for study in _studies(release, split) for each in study_scores(study).items()]
    return dict(sorted(scores, key=lambda each: each[1].finding.pairs - each[1].finding.waiting))


def human_notes(scores: Sequence[HumanScore]) -> list[str]:
    """What to say under a table of them."""
    notes = {
        "Human is the share of a random sample of the groups' videos that people found the "
        "caption true of. A vague caption is true of many, so read it beside the other scores.": (
            bool(scores)
        ),
        "Some of its pairs still wait for votes, and count as false until then.": any(
            score.finding.waiting for score in scores
        ),
        "These rows were not all judged on the same sample.": len({s.sample for s in scores}) > 1,
    }
    return [note for note, applies in notes.items() if applies]
