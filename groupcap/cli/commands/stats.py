from pathlib import Path
from typing import Any

import click

from groupcap.cli._workspace import open_collection
from groupcap.cli.targets import is_folder_of_groups
from groupcap.cli.terminal import print_json, print_table
from groupcap_common.errors import UserError


@click.command("stats")
@click.argument("groups")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def command(groups: str, as_json: bool) -> None:
    """Count the groups, captions and videos of a groups file, a release or a collection.

    GROUPS is a file, a release's folder, or a collection's name. A collection is counted as it
    stands, with the captions and videos that a release would leave out.
    """
    path = Path(groups)
    if path.is_file():
        report = _file_stats(path)
        columns = {path.name: report}
    elif is_folder_of_groups(path):
        columns = report = _release_stats(path)
    else:
        columns = report = _collection_stats(groups)
    if as_json:
        print_json(report)
        return
    rows = [
        [key.replace("_", " ").capitalize().replace(" ter ", " TER ")]
        + [_cell(key, stats) for stats in columns.values()]
        for key in next(iter(columns.values()))
    ]
    print_table(["", *columns], rows)


def _file_stats(path: Path) -> dict[str, Any]:
    from curation.core.formats.groups import group_stats, read_groups

    is_empty_split = path.stat().st_size == 0 and path.with_name("manifest.json").is_file()
    return group_stats([] if is_empty_split else read_groups(path, need_captions=False))


def _collection_stats(name: str) -> dict[str, Any]:
    try:
        collection = open_collection(name)
    except UserError as error:
        raise UserError(f"{name} is neither a groups file nor a release. {error}") from error
    from curation.services.collections.stats import collection_stats

    return collection_stats(collection)


def _release_stats(folder: Path) -> dict[str, Any]:
    from curation.core.release import open_release
    from curation.core.release.stats import release_stats

    return release_stats(open_release(folder))


def _cell(key: str, stats: dict[str, Any]) -> str:
    value = stats[key]
    if value is None:
        return "withheld" if key.endswith("captions") else "-"
    if isinstance(value, dict):
        return "  ".join(f"{size}: {count:,}" for size, count in value.items()) or "-"
    return f"{value:,.2f}" if isinstance(value, float) else f"{value:,}"
