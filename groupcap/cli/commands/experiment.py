from pathlib import Path
from typing import Any

import click

from groupcap.cli.terminal import note, print_json, terminal_progress
from modeling.core.config import PRESETS, parse_settings

_PATH = click.Path(exists=True, path_type=Path)


@click.command("experiment")
@click.argument("release", type=_PATH)
@click.option("--out", type=click.Path(path_type=Path), required=True, help="For runs and tables.")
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
@click.option(
    "--comparison",
    "comparisons",
    metavar="NAME",
    multiple=True,
    help="Only combination, architecture or videos; for contrastive groups, grid, ablation, "
    "variance or time. May be repeated.",
)
@click.option(
    "--model", "models", metavar="NAME", multiple=True, help="Only this model. May be repeated."
)
@click.option("--preset", type=click.Choice(list(PRESETS)), default="small")
@click.option("--seeds", type=int, default=3, help="How many seeds to train each model with.")
@click.option(
    "--split",
    type=click.Choice(["train", "val", "test"]),
    help="The split to score.  [default: test, else val]",
)
@click.option("--folds", type=int, help="Cross-validate within one split, on this many folds.")
@click.option("--epochs", type=int, help="The most epochs of each run.")
@click.option("--embeddings", help="The cascades' word vectors: a .vec file or a hub model.")
@click.option(
    "--set",
    "pairs",
    metavar="[MODEL.]NAME=VALUE",
    multiple=True,
    help="Change a setting of every model (width=256) or of one (t5.epochs=3). May be repeated.",
)
@click.option("--meteor15", is_flag=True, help="Report METEOR 1.5, which needs Java.")
@click.option("--json", "as_json", is_flag=True, help="Print the results as JSON.")
def command(
    release: Path,
    out: Path,
    pairs: tuple[str, ...],
    epochs: int | None,
    embeddings: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Compare the captioners on a release.

    Trains every model that has its inputs, and writes tables as Markdown, CSV and LaTeX. Repeat
    the command to resume it, or to add seeds.
    """
    from modeling.core.experiments import run_experiments

    by_model: dict[str, dict[str, Any]] = {}
    for pair in pairs:
        model = pair.partition("=")[0].rpartition(".")[0]
        by_model.setdefault(model, {}).update(parse_settings([pair.removeprefix(f"{model}.")]))
    settings = by_model.pop("", {})
    named = {"epochs": epochs, "embeddings": embeddings}
    settings |= {name: value for name, value in named.items() if value is not None}
    try:
        with terminal_progress() as progress:
            results = run_experiments(
                release,
                out,
                settings=settings,
                model_settings=by_model,
                progress=progress,
                on_skip=lambda reason: note(f"Not run: {reason}"),
                **options,
            )
    except KeyboardInterrupt:
        note("Stopped. Repeat the command to resume after the last finished epoch.")
        raise SystemExit(130) from None

    if as_json:
        print_json(results)
    else:
        click.echo((out / "report.md").read_text(encoding="utf-8"), nl=False)
    note(f"The tables are in {out / 'tables'}.")
