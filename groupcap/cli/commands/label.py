import json
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from groupcap.cli._workspace import given, json_option, open_collection, run_job
from groupcap.cli.commands.describe import run_option
from groupcap.cli.commands.import_ import import_into
from groupcap.cli.options import OptionsCommand
from groupcap.cli.terminal import note, print_json
from groupcap.workspace import open_workspace

if TYPE_CHECKING:
    from curation.models import Collection

_VIDEOS_SHOWN = 3

candidate_run_option = run_option("A trained run, whose captions are candidates too.")


@click.command("label", cls=OptionsCommand, declaration="modeling.core.naming.options:LabelOptions")
@click.argument("target", metavar="DIR_OR_COLLECTION")
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    help="A folder for clusters.json and clusters.csv. By default, one in the workspace.",
)
@candidate_run_option
@json_option
def command(target: str, out: Path | None, as_json: bool, **options: Any) -> None:
    """Find a library's clusters and name each one. It needs no captions to start from.

    Whatever is missing is done first: the import, features, and machine captions.
    """
    open_workspace()
    from django.conf import settings

    from curation.services.clusters.export import tree_csv, tree_values
    from modeling.core.naming.options import LabelOptions
    from modeling.core.runs.folder import replacing

    options = given(**options)
    chosen = LabelOptions(**options)
    if out:
        out.mkdir(parents=True, exist_ok=True)
    collection = _collection(target, not (chosen.feature_set or chosen.encoder or chosen.from_text))
    said: set[str] = set()
    result = run_job(collection, "label", said, **options)
    tree = collection.cluster_trees.get(pk=result["tree"])
    values = tree_values(tree)
    out = out or settings.GROUPCAP_HOME / "labels" / str(result["tree"])
    out.mkdir(parents=True, exist_ok=True)
    texts = {"json": json.dumps(values, indent=2) + "\n", "csv": "".join(tree_csv(tree))}
    for ending, text in texts.items():
        with replacing(out / f"clusters.{ending}") as draft:
            draft.write_text(text, encoding="utf-8", newline="")

    if as_json:
        print_json(values["clusters"])
    else:
        click.echo("\n".join(_tree_lines(values)))
    for message in values["notes"]:
        if message not in said:
            note(message)
    note(f"Wrote {out / 'clusters.json'} and clusters.csv beside it.")
    note(f"To watch the clusters: `groupcap serve`, then {collection} > Clusters.")


def _collection(target: str, uses_default_features: bool) -> "Collection":
    """A bare name means the collection, unless that came from the folder of this name."""
    from curation.models import Collection
    from curation.services.collections.folders import captions_beside, name_for_folder, was_imported

    folder = Path(target).expanduser()
    named = Collection.objects.filter(name=target).first() if target.isprintable() else None
    if not target or not folder.is_dir():
        if named is None and ("/" in target or folder.is_file()):
            raise click.UsageError(f"{target} is not a folder, nor the name of a collection.")
        return open_collection(target)
    if named and not was_imported(named, folder):
        note(f"Using the collection {named}. For the folder, write ./{target}")
        return named
    name = name_for_folder(folder)
    encode = uses_default_features and not Collection.objects.filter(name=name).exists()
    return import_into(name, videos=folder, captions=captions_beside(folder), encode=encode)[0]


def _tree_lines(values: dict[str, Any]) -> Iterator[str]:
    from groupcap_common.wording import counted, some_of

    def ids(videos: list[dict[str, Any]]) -> str:
        return some_of([video["video_id"] for video in videos], _VIDEOS_SHOWN)

    def line(node: dict[str, Any]) -> str:
        facts = counted(node["size"], "video")
        if checked := node["checked"]:
            whole = "" if checked == node["size"] else " checked"
            facts += "; the best name fits" if node["no_common_theme"] else "; fits"
            facts += f" {checked - node['misfits']:,} of {checked:,}{whole}"
            facts += "; a weak name" if node["weak_name"] and not node["no_common_theme"] else ""
        if node["renamed"]:
            facts += "; renamed"
        return f"{node['name']} ({facts})" + (
            f": {ids(node['videos'])}" if "videos" in node else ""
        )

    clusters = values["clusters"]
    yield f"{values['collection']}: {counted(len(clusters), 'cluster')}, with model-written names"
    for theme in values["themes"]:
        yield line(theme)
        yield from (f"    {line(each)}" for each in clusters if each["theme_id"] == theme["id"])
    yield from (line(each) for each in clusters if each["theme_id"] is None)
    if outliers := values["outliers"]:
        yield f"Outliers ({counted(len(outliers), 'video')}): {ids(outliers)}"
