from typing import Any

import click

from groupcap.cli._workspace import json_option, open_collection
from groupcap.cli.terminal import print_json, print_table
from groupcap.workspace import open_workspace

_COLUMNS = {
    "collections": ("name", "videos", "groups", "captioned", "releases"),
    "videos": ("video_id", "split", "media", "captions"),
    "groups": ("id", "split", "state", "videos", "caption"),
    "jobs": ("id", "title", "state", "progress", "error"),
    "releases": ("version", "created", "groups"),
}


@click.command("list")
@click.argument("what", type=click.Choice(list(_COLUMNS)))
@click.argument("name", required=False)
@json_option
def command(what: str, name: str | None, as_json: bool) -> None:
    """List the collections, or the videos, groups, jobs or releases of the one called NAME."""
    if (what == "collections") == (name is not None):
        raise click.UsageError("Name a collection, except after `list collections`.")
    open_workspace()
    from groupcap.cli import _listings

    rows = _listings.OF_COLLECTION[what](open_collection(name)) if name else _listings.collections()
    if as_json:
        print_json(rows)
    elif rows:
        columns = _COLUMNS[what]
        header = [column.replace("_", " ").capitalize() for column in columns]
        print_table(header, ([_cell(row[column]) for column in columns] for row in rows))
    else:
        click.echo(f"No {what} yet.")


def _cell(value: Any) -> Any:
    """A group's videos by id, and a video's captions by their number."""
    if not isinstance(value, list):
        return value
    if value and isinstance(value[0], dict):
        return " ".join(video["video_id"] for video in value)
    return len(value)
