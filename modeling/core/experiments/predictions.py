"""Each system's captions for the scored groups. Trained runs and their captions are kept."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

from curation.core.chat.limits import ChatLimits
from curation.core.chat.store import ReplyStore
from groupcap_common.progress import Progress
from modeling.core.captioners.registry import Context, Prediction, load_captioner
from modeling.core.experiments.plan import Round, System
from modeling.core.runs.folder import discard_last_checkpoints, read_json, read_record, write_json
from modeling.core.training import train_on
from modeling.core.training.run import check_settings

_ANSWERS = "answers.json"


def predict(
    system: System,
    seed: int,
    rounds: Sequence[Round],
    out: Path,
    progress: Progress,
    replies: ReplyStore,
) -> tuple[list[Prediction], list[str]]:
    """One prediction for each scored group, in the release's order, and the system's notes."""
    found: dict[int, Prediction] = {}
    notes: list[str] = []
    for each in rounds:
        folder = run_folder(out, system, seed, each)

        def report(stage: str, done: int = 0, total: int = 0, run: str = folder.name) -> None:
            progress(f"{run}: {stage}", done, total)

        def note(text: str, run: str = folder.name) -> None:
            if isinstance(system.settings, ChatLimits):
                progress(text := f"{run}, {text}")  # What it will send cannot wait for the report.
            notes.append(text)

        context = Context(each.corpus, report, folder, note=note, replies=replies)
        found |= zip(each.places, _predict_round(system, seed, each, folder, context), strict=True)
        notes.extend(read_record(folder)["summary"]["notes"] if system.trains else [])
    return [found[place] for place in sorted(found)], notes


def check_earlier_runs(system: System, seeds: int, rounds: Sequence[Round], out: Path) -> None:
    for seed in range(seeds):
        for each in rounds:
            if system.trains:
                config = dataclasses.replace(system.settings, seed=seed)
                check_settings(run_folder(out, system, seed, each), config)


def run_folder(out: Path, system: System, seed: int, each: Round) -> Path:
    return out / "runs" / f"{system.key}-seed-{seed}{each.name}"


def _predict_round(
    system: System, seed: int, each: Round, folder: Path, context: Context
) -> list[Prediction]:
    if (folder / _ANSWERS).exists():
        return [Prediction(**stored) for stored in read_json(folder / _ANSWERS)]
    if system.trains:
        config = dataclasses.replace(system.settings, seed=seed)
        train_on(each.corpus, config, folder, progress=context.progress)
        discard_last_checkpoints(folder)
    caption = load_captioner(system.captioner, system.settings, context)
    predictions = caption(each.corpus.groups[each.split])
    if system.trains:
        write_json(folder / _ANSWERS, [dataclasses.asdict(one) for one in predictions])
    return predictions
