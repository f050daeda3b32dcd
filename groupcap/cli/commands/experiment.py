from pathlib import Path
from typing import Any

import click

from groupcap.cli._workspace import given
from groupcap.cli.model_options import (
    EXISTING_PATH,
    RegistryCommand,
    all_groups_flag,
    metric_flags,
    pop_requested_metrics,
    resumable,
    training_flags,
)
from groupcap.cli.options import flag_of
from groupcap.cli.terminal import note, print_json, terminal_progress

_SETTINGS = ("epochs", "embeddings")
_CHAT_SETTINGS = ("max_requests", "max_tokens", "parallel", "timeout", "max_videos", "max_captions")


def _flags() -> list[click.Option]:
    from modeling.core.prompting.settings import PromptedSettings

    chat = [flag_of(PromptedSettings.declared()[n], with_default=False) for n in _CHAT_SETTINGS]
    return [*training_flags(*_SETTINGS), *metric_flags(), *chat]


@click.command("experiment", cls=RegistryCommand, flags=_flags)
@click.argument("release", type=EXISTING_PATH)
@click.option("--out", type=click.Path(path_type=Path), required=True, help="For runs and tables.")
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
@click.option(
    "--shots", type=int, multiple=True, help="A chat model's examples. Repeat it for more rows."
)
@click.option(
    "--predictions",
    metavar="[NAME=]FILE",
    multiple=True,
    help="Add a row from a file of predictions. Files with one name are its seeds. With "
    "--model copy, nothing is trained.",
)
@click.option(
    "--inputs", metavar="NAME=TEXT", multiple=True, help="What the system of that name read."
)
@all_groups_flag
@click.option("--seeds", type=int, default=3, help="How many seeds to train each model with.")
@click.option(
    "--split",
    type=click.Choice(["train", "val", "test"]),
    help="The split to score.  [default: test, else val]",
)
@click.option("--folds", type=int, help="Cross-validate within one split, on this many folds.")
@click.option(
    "--set",
    "pairs",
    metavar="[MODEL.]NAME=VALUE",
    multiple=True,
    help="Change a setting of every model (width=256) or of one (t5.epochs=3). May be repeated.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the results as JSON.")
def command(
    release: Path, out: Path, pairs: tuple[str, ...], as_json: bool, **options: Any
) -> None:
    """Compare the captioners on a release.

    Trains every model that has its inputs, and writes tables as Markdown, CSV and LaTeX. Repeat
    the command to resume it, or to add seeds.
    """
    from modeling.core.config import parse_settings
    from modeling.core.experiments import run_experiments

    by_model: dict[str, dict[str, Any]] = {}
    for pair in pairs:
        model = pair.partition("=")[0].rpartition(".")[0]
        by_model.setdefault(model, {}).update(parse_settings([pair.removeprefix(f"{model}.")]))
    settings = by_model.pop("", {}) | given(**{name: options.pop(name) for name in _SETTINGS})
    options["chat_settings"] = given(**{name: options.pop(name) for name in _CHAT_SETTINGS})
    options["extra_metrics"] = pop_requested_metrics(options)
    options["predictions"] = _named_files(options["predictions"])
    options["prediction_inputs"] = dict(text.partition("=")[::2] for text in options.pop("inputs"))
    with resumable(), terminal_progress() as progress:
        results = run_experiments(
            release,
            out,
            settings=settings,
            model_settings=by_model,
            progress=progress,
            on_skip=lambda reason: note(f"Not run: {reason}"),
            **options,
        )

    if as_json:
        print_json(results)
    else:
        click.echo((out / "report.md").read_text(encoding="utf-8"), nl=False)
    note(f"The tables are in {out / 'tables'}.")


def _named_files(texts: tuple[str, ...]) -> dict[str, list[Path]]:
    """The files of each name. One with no name is a system of its own, named after it."""
    files: dict[str, list[Path]] = {}
    for text in texts:
        # A path may hold the sign too, as lr=0.1/test.txt does.
        is_named = "=" in text and not Path(text).is_file()
        name, path = text.split("=", 1) if is_named else ("", text)
        if not (file := Path(path).expanduser()).is_file():
            raise click.BadParameter(f"{path} is not a file.", param_hint="--predictions")
        name = name.strip() or (path if file.stem in files else file.stem)
        files.setdefault(name, []).append(file)
    return files
