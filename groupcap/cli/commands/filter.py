from dataclasses import fields
from typing import TYPE_CHECKING, Any

import click

from groupcap.cli._workspace import given, json_option, open_collection, run_job
from groupcap.cli.options import OptionsCommand
from groupcap.cli.terminal import note, print_json, print_table
from groupcap_common.errors import UserError

if TYPE_CHECKING:
    from curation.models import Collection

_MAX_SHOWN = 20
_SCORERS = ("nli_model", "entailment_label", "convention")
_TITLES = {"fit": "fit", "ter": "TER"}


@click.command(
    "filter",
    cls=OptionsCommand,
    declaration="curation.core.scoring.filter:FilterSettings "
    "curation.core.scoring.frame_options:FrameJudgeOptions",
    with_defaults=False,
)
@click.argument("name")
@click.option("--reset", is_flag=True, help="Start from the default thresholds, not the last ones.")
@click.option(
    "--compare", is_flag=True, help="Only list where fit and TER differ. No verdict changes."
)
@click.option("--nli-model", help="The NLI checkpoint's hub name or folder.")
@click.option("--entailment-label", type=click.IntRange(0), help="Its output for entailment.")
@click.option("--convention", help="Of abstractness: tagged-pos or any-pos.")
@json_option
def command(name: str, reset: bool, compare: bool, as_json: bool, **options: Any) -> None:
    """Score what is unscored and apply the filter. The collection keeps the options.

    --min-ter selects the paper's filter, and --min-fit the judge that new collections have.
    """
    scorers = given(**{key: options.pop(key) for key in _SCORERS})
    frames = _take_frame_options(options)
    thresholds = given(**options)
    if compare and (reset or scorers or frames):
        raise click.UsageError("--compare changes nothing, so it takes only thresholds.")
    collection = open_collection(name)
    if compare:
        _compare(collection, thresholds, as_json)
        return
    changes = {"thresholds": thresholds, "scorers": scorers, "frames": frames or None}
    summary = run_job(collection, "filter", **changes, reset=reset)

    from curation.services.collections.language import language_notes
    from curation.services.scoring.filtering import dropped_by_filter

    affected = list(dropped_by_filter(collection))
    if summary["videos_judged"] < summary["videos"]:
        note(
            f"The judge covers {summary['videos_judged']:,} of {summary['videos']:,} group "
            "members. The others have no captions of their own that the judge can read, and are "
            "not dropped for that."
            + ("" if summary["frame_judge"] else " --frame-judge encoder judges their frames.")
        )
    if summary["videos_from_frames"]:
        note(
            f"Group members judged by their frames, by {summary['frame_judge']}: "
            f"{summary['videos_from_frames']:,}. These fits are not calibrated."
        )
    if awaiting := summary["awaiting_frame_judge"]:
        note(
            f"Pairs of a caption and a video that the frame judge has not judged: {awaiting:,}. "
            f"It is asked only with --frame-judge {summary['frame_judge']}, and an endpoint gets "
            "test captions only with --send-test."
        )
    if summary["unjudged"]:
        note(
            f"Captions that could not be judged: {summary['unjudged']:,}. Too few of their videos "
            "have such captions. A release keeps them, and marks them as unjudged."
        )
    if vague := summary["reasons"].get("too vague"):
        note(
            f"Dropped as too vague to tell groups apart: {vague:,}. --min-specificity 0 keeps them."
        )
    for sentence in language_notes(collection):
        note(sentence)
    if as_json:
        print_json({**summary, "affected": affected})
    elif not summary["captions"]:
        click.echo(f"{collection} has no group captions yet. Run a campaign, or import groups.")
    else:
        _print_summary(summary, affected)


def _take_frame_options(options: dict[str, Any]) -> dict[str, Any]:
    from curation.core.scoring.frame_options import FrameJudgeOptions

    frames = given(**{one.name: options.pop(one.name) for one in fields(FrameJudgeOptions)})
    if frames and "frame_judge" not in frames:
        raise click.UsageError(f"--{min(frames).replace('_', '-')} needs --frame-judge.")
    return frames


def _print_summary(summary: dict[str, Any], affected: list[dict[str, Any]]) -> None:
    judge = summary["thresholds"]["judge"]
    if affected:
        print_table(
            ["Group", "Caption", "Verdict", f"Videos left out ({_TITLES[judge]})"],
            [
                (
                    entry["group"],
                    entry["caption"],
                    entry["reason"] or entry["verdict"],
                    ", ".join(_video(video, judge) for video in entry["dropped_videos"]),
                )
                for entry in affected[:_MAX_SHOWN]
            ],
        )
    if len(affected) > _MAX_SHOWN:
        click.echo(f"And {len(affected) - _MAX_SHOWN:,} more, which --json lists.")
    click.echo(
        f"Captions: {summary['passed']:,} passed and {summary['dropped']:,} dropped; "
        f"{summary['newly_scored']:,} scored now. "
        f"Videos left out: {summary['videos_dropped']:,} of {summary['videos']:,}. "
        f"Flagged as vague: {summary['vague']:,}. Nothing was deleted."
    )


def _video(video: dict[str, Any], judge: str) -> str:
    why = _score(video, judge) if video["by"] == "filter" else video["by"]
    return f"{video['video_id']} ({why})"


def _score(video: dict[str, Any], judge: str) -> str:
    if judge == "ter":
        return f"{video['ter_score']}/{video['ter_premises']}"
    origin = " from frames" if video.get("fit_from") == "frames" else ""
    return "-" if video["fit"] is None else f"{video['fit']:.2f}{origin}"


def _compare(collection: "Collection", thresholds: dict[str, Any], as_json: bool) -> None:
    from curation.services.scoring.comparing import Comparison, examples

    comparison = Comparison(collection, thresholds)
    if comparison.summary()["without_fit"]:
        run_job(collection, "filter", score=False, with_fit=True)
        comparison = Comparison(collection, thresholds)
    summary = comparison.summary()
    if not any(summary["captions"].values()):
        raise UserError(
            f"No caption of {collection} is scored. Run filter without --compare first."
        )
    flips = {judge: comparison.flips(judge) for judge in _TITLES}
    if as_json:
        print_json(summary | {f"only_{judge}": examples(own) for judge, own in flips.items()})
        return
    print_table(
        ["Kept by", "Both", "Only fit", "Only TER", "Neither"],
        [(of.capitalize(), *summary[of].values()) for of in ("videos", "captions")],
    )
    for judge, own in flips.items():
        rows = [
            (one["group"], one["text"], one["video_id"], *(_score(one, j) for j in _TITLES),
             " ".join(one["video_captions"][:1]))
            for one in examples(own[: _MAX_SHOWN // 2])
        ]  # fmt: skip
        if rows:
            click.echo(f"\nOnly {_TITLES[judge]} keeps these ({len(rows)} of {len(own):,}):")
            print_table(["Group", "Caption", "Video", "Fit", "TER", "Its first caption"], rows)
