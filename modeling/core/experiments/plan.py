"""Which systems each comparison holds, and which groups they train and are scored on."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from curation.core.chat.names import is_chat_model
from curation.core.formats.groups import Group
from groupcap_common.errors import InputError
from modeling.core.captioners.registry import (
    CAPTIONERS,
    BaseCaptioner,
)
from modeling.core.config import TrainingConfig, trainable_captioners
from modeling.core.data.corpus import Corpus
from modeling.core.data.inputs import missing_from_groups
from modeling.core.folds import make_folds

# Captioners say which of these they are in. A system is named by its model and the videos it reads.
COMPARISONS = {
    "combination": "How the videos are combined",
    "architecture": "Architecture",
    "videos": "Number of videos",
}
ANCHOR = "soft-align-2"


@dataclass(frozen=True)
class System:
    key: str
    title: str
    inputs: str
    captioner: BaseCaptioner
    settings: Any
    missing: str = ""  # why it cannot run
    comparisons: tuple[str, ...] = ()

    @property
    def trains(self) -> bool:
        return self.captioner.trains


@dataclass(frozen=True)
class Round:
    """One training set, and the positions in the scored split of the groups that it is for."""

    name: str
    corpus: Corpus
    split: str
    places: list[int]


def choose_split(corpus: Corpus, split: str | None, folds: int | None) -> str:
    captioned = [name for name in ("test", "val", "train") if corpus.captioned(name)]
    if folds and split is None and len(captioned) > 1:
        raise InputError("This release has several splits. Name the one to cut with --split.")
    usable = [name for name in captioned if (folds or name != "train") and split in (None, name)]
    if not usable:
        raise InputError(
            f"There are no held-out groups with captions in {split or 'test or val'}. "
            "Choose another split, or cut one into folds with --folds."
        )
    return usable[0]


def plan_rounds(corpus: Corpus, split: str, folds: int | None) -> list[Round]:
    """With folds, each is scored in turn; the next is its val, and the others are its train."""
    groups = corpus.groups[split]
    if folds is None:
        return [Round("", corpus, split, list(range(len(groups))))]
    if folds < 3:
        raise InputError("Ask for at least 3 folds: one to train on, one to stop by, one to score.")
    numbers = make_folds([[*group.video_ids, *group.reference_ids] for group in groups], folds)
    # Videos of the other splits stay out of training. Groups overrule this for their members.
    video_splits = {v: "test" for v, own in corpus.video_splits.items() if own != split}
    video_splits |= {v: "test" for s in corpus.groups if s != split for v in corpus.members(s)}
    rounds = []
    for fold in range(folds):
        roles = [{fold: "test", (fold + 1) % folds: "val"}.get(n, "train") for n in numbers]
        parts = {
            name: [group for group, role in zip(groups, roles, strict=True) if role == name]
            for name in ("train", "val", "test")
        }
        part = dataclasses.replace(corpus, groups=parts, video_splits=video_splits)
        places = [place for place, role in enumerate(roles) if role == "test"]
        rounds.append(Round(f"-fold-{fold + 1}", part, "test", places))
    return rounds


def plan_systems(
    rounds: Sequence[Round],
    comparisons: Sequence[str],
    models: Sequence[str] | None,
    preset: str,
    settings: Mapping[str, Any],
    model_settings: Mapping[str, Mapping[str, Any]],
) -> list[System]:
    """The systems of COMPARISONS, each once. A named model that is in none joins architecture."""
    _check_names("comparison", comparisons, all_comparisons())
    known = [name for name in CAPTIONERS if name != "prompted"]
    _check_names("model", [name for name in models or () if not is_chat_model(name)], known)
    _check_names("trained model", list(model_settings), list(trainable_captioners()))
    given = {name for own in (settings, *model_settings.values()) for name in own}
    if given & {"seed", "videos", "references", "model"}:
        raise InputError(
            "The experiment sets model, seed and videos itself, and references. Leave them out."
        )

    systems = []
    for name, captioner in CAPTIONERS.items():
        if captioner.is_baseline or (models and name not in models):
            continue
        changes = {**settings, **model_settings.get(name, {})} if captioner.trains else {}
        counts: Mapping[str, Sequence[int | None]] = captioner.comparisons
        counts = counts or ({"architecture": [None]} if models else {})
        wanted = {count for each in comparisons for count in counts.get(each, ())}
        for count in sorted(wanted, key=lambda count: count or math.inf):
            key = name if count is None else f"{name}-{count or 'all'}"
            videos = {} if count is None else captioner.settings_for_videos(count)
            system = plan_system(
                key, captioner, captioner.make_settings(preset, **changes | videos), rounds
            )
            if not captioner.trains and not system.missing:
                skip = settings.get("skip_missing", False)
                system = dataclasses.replace(system, missing=_gaps(captioner, count, skip, rounds))
            within = tuple(each for each in comparisons if count in counts.get(each, ()))
            systems.append(dataclasses.replace(system, comparisons=within))
    return systems


def all_comparisons() -> list[str]:
    return list({name: None for each in CAPTIONERS.values() for name in each.comparisons})


def plan_system(
    key: str, captioner: BaseCaptioner, settings: Any, rounds: Sequence[Round]
) -> System:
    """A system, with the reason if it cannot run."""
    problems: list[str] = []
    if not captioner.trains:
        problems = captioner.problems(settings, rounds[0].corpus, _scored(rounds))
    for each in rounds if captioner.trains else ():
        corpus, scored = each.corpus, _scored([each])
        problems = (
            problems
            or captioner.problems(settings, corpus, scored)
            or missing_from_groups(settings, scored, corpus, captioner.reads, each.split)
        )
    inputs = captioner.describe_inputs(settings, rounds[0].corpus.features_kind)
    return System(key, captioner.title, inputs, captioner, settings, " ".join(problems))


def _scored(rounds: Sequence[Round]) -> list[Group]:
    return [group for each in rounds for group in each.corpus.groups[each.split]]


def _gaps(captioner: BaseCaptioner, videos: int | None, skip: bool, rounds: Sequence[Round]) -> str:
    """Hold an untrained captioner to the inputs that the trained ones beside it must have."""
    corpus = rounds[0].corpus
    if captioner.uses_bank and not corpus.captioned("train"):
        return f"{captioner.name} needs captioned groups in train, and there are none."
    if not videos:
        return ""
    like = TrainingConfig(videos=videos, skip_missing=skip)
    scored = _scored(rounds)
    problems = missing_from_groups(like, scored, corpus, captioner.reads, "the scored groups")
    return captioner.name + problems[0].removeprefix(like.model) if problems else ""


def _check_names(kind: str, given: Sequence[str], known: Sequence[str]) -> None:
    for name in given:
        if name not in known:
            raise InputError(f"There is no {kind} {name!r} here. Choose from {', '.join(known)}.")
