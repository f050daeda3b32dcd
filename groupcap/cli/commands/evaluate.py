import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from groupcap.cli.language import language_option
from groupcap.cli.model_options import (
    EXISTING_FILE,
    EXISTING_PATH,
    RegistryCommand,
    all_groups_flag,
    metric_flags,
    pop_requested_metrics,
)
from groupcap.cli.terminal import note, print_json, print_table, terminal_progress

if TYPE_CHECKING:
    from modeling.core.metrics.evaluation import Comparison, Evaluation

_NEW_FILE = click.Path(dir_okay=False, writable=True, path_type=Path)


@click.command("evaluate", cls=RegistryCommand, flags=metric_flags)
@click.argument("predictions", type=EXISTING_FILE)
@click.option(
    "--references", type=EXISTING_FILE, required=True, help="The groups, with their captions."
)
@click.option(
    "--captions", type=EXISTING_FILE, help="The videos' own captions, for CocoA and --ter."
)
@click.option("--features", type=EXISTING_PATH, help="Leave out groups with no video in these.")
@click.option(
    "--videos",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Leave out groups with no clip in this folder.",
)
@all_groups_flag
@click.option("--against", type=EXISTING_FILE, help="Other predictions, for a paired test.")
@click.option(
    "--column",
    "columns",
    multiple=True,
    metavar="ROLE=COLUMN",
    help="The predictions' id or caption, by name or number, such as caption=answer.",
)
@click.option("--per-group", type=_NEW_FILE, help="Write each group's values here, as JSON Lines.")
@language_option
@click.option("--ter", is_flag=True, help="Also score TER and specificity, with an NLI model.")
@click.option("--nli-model", help="A hub name or a folder, in place of the default. Implies --ter.")
@click.option("--entailment-label", type=int, help="Where the NLI model does not name its labels.")
@click.option("--nli-cache", type=_NEW_FILE, help="A file that keeps NLI verdicts between runs.")
@click.option("--text-encoder", help="Another sentence encoder or its folder. Implies --meaning.")
@click.option("--quick", is_flag=True, help="Leave out NLTK's METEOR, WER and WAC.")
@click.option(
    "--convention", help="How abstractness picks senses: tagged-pos (default) or any-pos."
)
@click.option("--samples", type=int, default=1000, help="That calibrate the intervals; 0 for none.")
@click.option("--seed", type=click.IntRange(min=0), default=0, help="Of the samples.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def command(
    predictions: Path,
    references: Path,
    captions: Path | None,
    features: Path | None,
    videos: Path | None,
    all_groups: bool,
    against: Path | None,
    columns: tuple[str, ...],
    per_group: Path | None,
    language: str,
    ter: bool,
    nli_model: str | None,
    entailment_label: int | None,
    nli_cache: Path | None,
    text_encoder: str | None,
    quick: bool,
    convention: str | None,
    samples: int,
    seed: int,
    as_json: bool,
    **metrics: Any,
) -> None:
    """Score predicted group captions.

    PREDICTIONS is one caption per line in the groups' order, or JSON or a table with their ids.
    A group is left out if its videos are all missing from --captions, --features or --videos, or
    from the release that the references are in.
    """
    from curation.core.formats.captions import read_captions_unmapped
    from curation.core.formats.groups import merge_references, read_groups
    from curation.core.formats.reading import Reading
    from curation.core.scoring.abstractness import DEFAULT_CONVENTION, AbstractnessScorer
    from curation.core.scoring.entailment import NliModel, default_nli_model
    from curation.core.scoring.nli.cache import FileCache
    from groupcap_common.errors import InputError
    from modeling.core.data.missing import left_out_of_file
    from modeling.core.metrics import evaluate, image_ids, paired_test, read_predictions

    extra = pop_requested_metrics(metrics) + (["meaning"] if text_encoder else [])
    ter = ter or nli_model is not None
    if ter and captions is None:
        raise InputError("TER and specificity need the videos' own captions. Add --captions FILE.")
    if against and not samples:
        raise InputError("A paired test needs samples. Leave out --samples 0.")
    inputs = [path for path in (predictions, references, captions, against) if path]
    if per_group and per_group.exists() and any(map(per_group.samefile, inputs)):
        raise InputError(f"--per-group would overwrite the input {per_group}. Name another file.")
    if per_group and not per_group.parent.is_dir():
        raise InputError(f"There is no folder {per_group.parent} for --per-group.")
    convention = AbstractnessScorer(convention or DEFAULT_CONVENTION).convention

    groups = merge_references(read_groups(references, need_captions=not ter))
    readings = [Reading() for _ in range(3)]
    systems = [
        read_predictions(path, groups, columns=columns, reading=reading)
        for path, reading in zip((predictions, against), readings, strict=False)
        if path
    ]
    records = (
        read_captions_unmapped(captions, reading=readings[-1], language=language)
        if captions
        else []
    )
    for remark in (remark for reading in readings for remark in reading.remarks()):
        note(remark)
    own = {video.video_id: video.captions for video in records} if captions else None
    left_out = None
    if not all_groups:
        left_out = left_out_of_file(
            references, groups, captions=own, features=features, videos=videos
        )
    with terminal_progress() as progress:
        nli = None
        if ter:
            nli = NliModel(
                nli_model or default_nli_model(language),
                entailment_label=entailment_label,
                cache=FileCache(nli_cache) if nli_cache else None,
                progress=progress,
            )
        result, *others = (
            evaluate(
                system,
                groups,
                video_captions=own,
                caption_sources={each for video in records for each in video.caption_sources},
                nli=nli,
                extra=extra,
                quick=quick,
                convention=convention,
                language=language,
                text_encoder=text_encoder or "",
                left_out=left_out,
                samples=samples,
                seed=seed,
                progress=progress,
            )
            for system in systems
        )
    other = others[0] if others else None
    test = paired_test(result, other, samples=samples, seed=seed) if other else {}

    if per_group:
        table = {"image_id": image_ids(groups), "caption": systems[0], **result.per_group}
        rows = (dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True))
        text = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
        per_group.write_text(text, encoding="utf-8")
    _note_gaps(result)
    if as_json:
        print_json(_summary(result, other, test))
    else:
        _print_scores(result, other, test)
        _print_notes(result, with_intervals=samples > 0)


def _note_gaps(result: "Evaluation") -> None:
    from groupcap_common.wording import counted
    from modeling.core.metrics.collapse import collapse_note

    coverage = result.coverage
    if left_out := result.left_out:
        note(f"{left_out.note(coverage['groups'])} --all-groups scores them too.")
    if collapsed := collapse_note(coverage.get("collapsed")):
        note(collapsed)
    if "unspaced:characters" in result.signature:
        note("The references have no spaces between words, so characters were compared.")
    for reason in dict.fromkeys(coverage.get("text_left_out", {}).values()):
        note(f"Some text was left out of a score. {reason}")
    if empty := coverage["empty_predictions"]:
        note(f"Scored as empty: {counted(empty, 'prediction')} with no words.")
    if missing := coverage.get("videos_without_captions"):
        first = ", ".join(coverage["first_videos_without_captions"][:3])
        note(f"No captions for {missing:,} of {counted(coverage['videos'], 'video')}: {first}.")


def _summary(
    result: "Evaluation", other: "Evaluation | None", test: dict[str, "Comparison"]
) -> dict[str, Any]:
    summary = {
        **result.scores,
        "intervals": result.intervals,
        "ceilings": result.ceilings,
        "undefined": result.undefined,
        "coverage": result.coverage,
        "signature": result.signature,
    }
    if other:
        summary["paired_test"] = {
            name: {"other": other.scores[name], **asdict(found)} for name, found in test.items()
        }
    return summary


def _print_scores(
    result: "Evaluation", other: "Evaluation | None", test: dict[str, "Comparison"]
) -> None:
    from modeling.core.metrics.formatting import format_interval, format_p_value, format_score
    from modeling.core.metrics.registry import METRICS

    header = ["Metric", "Score", "95% interval"]
    rows = []
    for name, score in result.scores.items():
        title = METRICS[name].title
        if name in result.ceilings:
            title += f" (at most {format_score(name, result.ceilings[name])})"
        row = [
            title + METRICS[name].arrow,
            format_score(name, score),
            format_interval(name, result.intervals[name]),
        ]
        if other:
            row.append(format_score(name, other.scores[name]))
        if found := test.get(name):
            p_value = format_p_value(found.p_value)
            row += [
                format_score(name, found.difference),
                format_interval(name, found.interval),
                p_value,
            ]
        rows.append(row)
    print_table(header + (["Other", "Difference", "95% interval", "p"] if other else []), rows)


def _print_notes(result: "Evaluation", with_intervals: bool) -> None:
    from groupcap_common.wording import counted
    from modeling.core.metrics.formatting import INTERVALS_NOTE, NO_INTERVAL_NOTE, ceilings_note

    click.echo()
    for reason in dict.fromkeys(result.undefined.values()):
        click.echo(reason)
    if result.ceilings:
        click.echo(ceilings_note(result.ceilings))
    count = result.coverage["groups"]
    notes = [result.left_out.note(count) or f"{counted(count, 'group')}."]
    intervals = [pair for name, pair in result.intervals.items() if name not in result.undefined]
    if any(intervals):
        notes.append(INTERVALS_NOTE)
    if with_intervals and not all(intervals):
        notes.append(NO_INTERVAL_NOTE)
    click.echo(" ".join(notes))
    click.echo(f"Signature: {result.signature}")
