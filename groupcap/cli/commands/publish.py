import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from groupcap.cli._workspace import interrupt_on_signals, json_option, open_collection
from groupcap.cli.options import OptionsCommand
from groupcap.cli.targets import is_folder_of_groups
from groupcap.cli.terminal import ProgressLines, note, print_json
from groupcap.workspace import open_workspace
from groupcap_common.errors import UserError
from groupcap_common.wording import counted

if TYPE_CHECKING:
    from curation.core.hub.upload import Publication
    from curation.models import Collection


@click.command(
    "publish", cls=OptionsCommand, declaration="curation.core.hub.options:PublishOptions"
)
@click.argument("release")
@click.argument("repository", metavar="OWNER/NAME")
@click.option("--version", type=int, help="For a collection: this release, in place of its newest.")
@json_option
def command(
    release: str, repository: str, version: int | None, as_json: bool, **options: Any
) -> None:
    """Upload a release to the Hugging Face hub, and tag it with its version.

    RELEASE is a release's folder or a collection's name. The repository is private unless you add
    --public. The token comes from HF_TOKEN or `hf auth login`. If the upload stops, run it again.
    """
    from curation.core.hub.names import parse_address

    parse_address(repository)
    if Path(release).is_file():
        raise click.UsageError(f"{release} is a file. Name a release's folder, or a collection.")
    is_folder = is_folder_of_groups(Path(release))
    if is_folder and version is not None:
        raise click.UsageError("--version is for a collection. A folder holds one version.")
    interrupt_on_signals()
    with _of_folder(Path(release)) if is_folder else _of_collection(release, version) as found:
        result = _publish(*found, repository, options)
    for warning in result.warnings:
        note(f"Warning: {warning}")
    if as_json:
        print_json(asdict(result))
    else:
        _report(result)


@contextmanager
def _of_folder(folder: Path) -> Iterator[tuple[Path, "Collection | None"]]:
    from curation.core.release.manifest import read_manifest

    if (manifest := read_manifest(folder)) is None:
        raise UserError(f"{folder} has no manifest.json. `groupcap export` makes a release.")
    open_workspace()
    from curation.services.releases.obstacles import collection_of

    yield folder, collection_of(manifest)


@contextmanager
def _of_collection(name: str, version: int | None) -> Iterator[tuple[Path, "Collection"]]:
    try:
        collection = open_collection(name)
    except UserError as error:
        raise UserError(f"{name} is not a release's folder. {error}") from error
    from curation.services.releases.versions import find_release, opened_release, releases_of

    release = (
        releases_of(collection).first() if version is None else find_release(collection, version)
    )
    if release is None:
        raise UserError(f"{collection} has no release yet. `groupcap export` makes one.")
    with opened_release(release, clips=True) as opened:
        yield opened.path, collection


def _publish(
    folder: Path, collection: "Collection | None", repository: str, options: dict[str, Any]
) -> "Publication":
    from huggingface_hub.utils import disable_progress_bars

    from curation.core.hub.options import PublishOptions
    from curation.core.hub.upload import publish_release
    from curation.services.releases.obstacles import folder_obstacle

    # The client prints its own warnings, and draws its own bars even into a log.
    logging.getLogger("huggingface_hub").propagate = False
    if not sys.stderr.isatty():
        disable_progress_bars()
    publish = partial(
        publish_release, folder, repository, PublishOptions(**options), progress=ProgressLines()
    )
    if collection:
        return publish(obstacle=partial(folder_obstacle, collection))
    note("No collection in this workspace made this release, so takedowns cannot be checked.")
    return publish()


def _report(result: "Publication") -> None:
    if result.new:
        removed = f", and removed {result.deleted:,} of earlier versions" if result.deleted else ""
        click.echo(f"Uploaded {counted(result.uploaded, 'file')}{removed}.")
    else:
        click.echo("The hub has this version already, so nothing was uploaded.")
    click.echo(f"Version {result.version} is at {result.url}, under the tag {result.tag}.")
    click.echo(
        "It is public." if result.public else "It is private. --public lets anybody read it."
    )
