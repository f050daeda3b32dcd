import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from groupcap.cli._import_report import note_remarks, print_preview, print_summary
from groupcap.cli._workspace import given, json_option, run_job
from groupcap.cli.options import OptionsCommand
from groupcap.cli.terminal import print_json, terminal_progress
from groupcap.workspace import open_workspace
from groupcap_common.errors import UserError

if TYPE_CHECKING:
    from curation.models import Collection


def _input(name: str, help: str, metavar: str = "FILE") -> Callable[..., Any]:
    kind = click.Path(
        exists=True, file_okay=metavar != "DIR", dir_okay=metavar != "FILE", path_type=Path
    )
    return click.option(name, type=kind, metavar=metavar, help=help)


@click.command(
    "import", cls=OptionsCommand, declaration="curation.services.imports.options:ImportOptions"
)
@click.argument("name")
@_input("--videos", "A folder of video files, or of folders of frames.", "DIR")
@_input("--captions", "Each video's own captions.")
@_input("--features", "A folder or a file: .npy, .npz, .pt, .safetensors or HDF5.", "PATH")
@_input("--groups", "Groups in AbstrActs' format.")
@_input("--clips", "A table of clips to cut, by source video, start and end.")
@_input("--urls", "A table of direct video addresses to download.")
@_input("--release", "A release's folder or zip.", "PATH")
@click.option("--allow-private-urls", is_flag=True, help="Let --urls reach your own network.")
@click.option(
    "--dry-run", is_flag=True, help="Show how each file is read and what is new, and write nothing."
)
@click.option("--yes", is_flag=True, help="With --replace: do not ask at a terminal.")
@json_option
def command(name: str, dry_run: bool, yes: bool, as_json: bool, **options: Any) -> None:
    """Add videos, captions, features or groups to a collection, making it if it is new."""
    if dry_run:
        return _preview(name.strip(), as_json, options)
    # A script is not asked, since a replacement can be undone.
    if options.get("replace") and sys.stdin.isatty() and not (yes or as_json):
        _preview(name.strip(), as_json, options)
        click.confirm("Import and replace?", abort=True, err=True)
    collection, tally = import_into(name, **options)
    if as_json:
        print_json(tally)
    else:
        print_summary(collection.name, tally)


def _request(options: dict[str, Any]) -> dict[str, Any]:
    return ({"use_hub_token": True} if options.get("hub") else {}) | {
        key: str(value.absolute()) if isinstance(value, Path) else value
        for key, value in given(**options).items()
    }


def _preview(name: str, as_json: bool, options: dict[str, Any]) -> None:
    open_workspace()
    from curation.models import Collection
    from curation.services.collections.setup import checked_name
    from curation.services.imports.options import ImportRequest
    from curation.services.imports.preview import preview_import

    # No row has this key, so a new collection reads as empty without being made.
    new = Collection(pk=0, name=checked_name(name))
    collection = Collection.objects.filter(name=name).first() or new
    with terminal_progress() as progress:
        preview = preview_import(collection, ImportRequest(**_request(options)), progress)
    if as_json:
        print_json(preview)
    else:
        print_preview(f"{name}, a new collection" if collection is new else name, preview)
    if preview["refusal"]:
        raise UserError(preview["refusal"])


def import_into(name: str, **options: Any) -> tuple["Collection", dict[str, Any]]:
    open_workspace()
    from accounts.services import operator
    from curation.models import Collection
    from curation.services.collections.setup import create_collection, discard_if_empty

    existing = Collection.objects.filter(name=name.strip()).first()
    collection = existing or create_collection(name, operator())
    try:
        tally = run_job(collection, "import", **_request(options))
    finally:
        if existing is None:
            discard_if_empty(collection)
    note_remarks(tally)
    return collection, tally
