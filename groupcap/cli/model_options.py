"""The flags that the commands on captioners and metrics share."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from groupcap.cli.options import flag_of
from groupcap.cli.plugins import load_plugins, plugin_flag
from groupcap.cli.terminal import note

EXISTING_PATH = click.Path(exists=True, path_type=Path)
EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
all_groups_flag = click.option(
    "--all-groups", is_flag=True, help="Also score the groups whose videos are all missing."
)


class RegistryCommand(click.Command):
    """A command with flags that a registry decides. Only using the command loads the registry.

    It takes the user's own entries too, by --plugin, and by --model if it has that flag.
    """

    def __init__(
        self, *arguments: Any, flags: Callable[[], list[click.Option]], **more: Any
    ) -> None:
        super().__init__(*arguments, **more)
        self.params.append(plugin_flag())
        self._flags = flags

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        return super().parse_args(ctx, args if ctx.resilient_parsing else load_plugins(args))

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        own = super().get_params(ctx)
        taken = {flag for parameter in own for flag in parameter.opts}
        return [*(each for each in self._flags() if taken.isdisjoint(each.opts)), *own]


def fps_flag() -> click.Option:
    text = (
        "Features per second, to cut clips from long videos' features whose length is not stated."
    )
    return click.Option(["--features-fps"], type=float, help=text)


def training_flags(*settings: str) -> list[click.Option]:
    """The flags that replace a release's inputs, the preset, and one for each of these settings."""
    from modeling.core.config import PRESETS, TrainingConfig

    return [
        click.Option(
            ["--features"], type=EXISTING_PATH, help="Features, in place of the release's."
        ),
        click.Option(
            ["--features-kind"],
            type=click.Choice(["video", "text"]),
            help="What --features were made from, for the label beside the scores.",
        ),
        fps_flag(),
        click.Option(
            ["--captions"],
            type=EXISTING_PATH,
            help="The videos' captions, in place of the release's.",
        ),
        click.Option(["--preset"], type=click.Choice(list(PRESETS)), default="small"),
        *(flag_of(TrainingConfig.declared()[name], with_default=False) for name in settings),
    ]


def metric_flags() -> list[click.Option]:
    """A flag for each metric that is computed only on request."""
    from modeling.core.metrics.registry import METRICS

    return [
        click.Option([*each.flags, f"metric_{name}"], is_flag=True, help=each.flag_help)
        for name, each in METRICS.items()
        if each.flags
    ]


def pop_requested_metrics(options: dict[str, Any]) -> list[str]:
    flags = [name for name in options if name.startswith("metric_")]
    return [name.removeprefix("metric_") for name in flags if options.pop(name)]


@contextmanager
def resumable() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        note("Stopped. Repeat the command to resume after the last finished epoch.")
        raise SystemExit(130) from None
