from collections.abc import Callable
from typing import Any

import click

from groupcap.cli._workspace import json_option, open_collection, run_job
from groupcap.cli.terminal import note, print_json


def encoder_options(function: Callable[..., None]) -> Callable[..., None]:
    options = [
        click.option("--encoder", default="", help="A hub name, a folder, or a CLIP4Clip file."),
        click.option("--frames", type=click.IntRange(1), help="Frames read of each video."),
        click.option("--from-text", is_flag=True, help="Encode the captions in place of frames."),
        click.option("--feature-set", default="", help="Use this existing feature set."),
    ]
    for option in reversed(options):
        function = option(function)
    return function


@click.command("encode")
@click.argument("name")
@encoder_options
@json_option
def command(name: str, as_json: bool, **options: Any) -> None:
    """Compute the features that a collection's videos lack."""
    result = run_job(open_collection(name), "encode", **options)
    for problem in result["problems"]:
        note(f"Warning: {problem}")
    if as_json:
        print_json(result)
    else:
        click.echo(
            f"Videos with {result['feature_set']} features: {result['videos']:,}, "
            f"of which {result['encoded']:,} were encoded now."
        )
