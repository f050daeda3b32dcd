from pathlib import Path
from typing import Any

import click

from groupcap.cli.terminal import note, print_json, print_table, terminal_progress
from modeling.core.config import MODELS, PRESETS, make_config, parse_settings

_PATH = click.Path(exists=True, path_type=Path)


@click.command("train")
@click.argument("release", type=_PATH, required=False)
@click.option("--model", type=click.Choice(list(MODELS)), required=True)
@click.option("--out", type=click.Path(path_type=Path), required=True, help="The run's folder.")
@click.option("--features", type=_PATH, help="Features, in place of the release's.")
@click.option(
    "--features-kind",
    type=click.Choice(["video", "text"]),
    help="What --features were made from, for the label beside the scores.",
)
@click.option(
    "--features-fps",
    type=float,
    help="Features a second, to cut clips from long videos' features whose length is not stated.",
)
@click.option("--captions", type=_PATH, help="The videos' own captions, in place of the release's.")
@click.option("--preset", type=click.Choice(list(PRESETS)), default="small")
@click.option("--seed", type=int, help="Seeds every draw.  [default: 0]")
@click.option("--videos", type=int, help="Read a group's first N videos; 1 at random; 0 all.")
@click.option("--epochs", type=int, help="The most epochs.")
@click.option("--embeddings", help="A cascade's word vectors: a .vec file or a hub model.")
@click.option(
    "--set",
    "settings",
    metavar="NAME=VALUE",
    multiple=True,
    help="Change any setting, such as width=256. May be repeated.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the summary as JSON.")
def command(
    release: Path | None,
    model: str,
    out: Path,
    features: Path | None,
    features_kind: str | None,
    features_fps: float | None,
    captions: Path | None,
    preset: str,
    settings: tuple[str, ...],
    as_json: bool,
    **named: Any,
) -> None:
    """Train a captioner on a release.

    Repeat the command to resume a run that was stopped. With --features and --captions,
    single-video needs no RELEASE.
    """
    from modeling.core.training import train

    if release is None and model != "single-video":
        raise click.UsageError("Missing argument 'RELEASE'.")
    given = {name: value for name, value in named.items() if value is not None}
    config = make_config(model, preset, **parse_settings(settings) | given)
    try:
        with terminal_progress() as progress:
            summary = train(
                release,
                config,
                out,
                features=features,
                captions=captions,
                features_kind=features_kind,
                features_fps=features_fps,
                progress=progress,
                on_epoch=_show_epoch,
            )
    except KeyboardInterrupt:
        note("Stopped. Repeat the command to resume after the last finished epoch.")
        raise SystemExit(130) from None

    for line in summary["notes"]:
        note(line)
    if as_json:
        print_json(summary)
        return
    click.echo(f"{MODELS[model].title} ({summary['inputs']}) is in {out}.")
    counts = ("train_examples", "val_examples", "epochs", "best_epoch")
    print_table(
        ["Stage", "Train", "Val", "Epochs", "Best epoch", "Val loss"],
        [
            [stage["stage"], *(f"{stage[name]:,}" for name in counts), _figure(stage["val_loss"])]
            for stage in summary["stages"]
        ],
    )


def _show_epoch(epoch: dict[str, Any]) -> None:
    figures = ", ".join(
        f"{name.replace('_', ' ')} {_figure(epoch[name])}"
        for name in ("train_loss", "val_loss", "val_cider")
        if epoch.get(name) is not None
    )
    is_best = epoch["best"] and epoch.get("val_loss") is not None
    note(f"{epoch['stage']} epoch {epoch['epoch']}: {figures}{' (best)' if is_best else ''}")


def _figure(value: float | None) -> str:
    return "" if value is None else f"{value:.3f}"
