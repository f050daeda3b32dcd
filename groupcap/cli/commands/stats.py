from pathlib import Path
from typing import Any

import click

from groupcap.cli.terminal import print_json, print_table


@click.command("stats")
@click.argument("groups", type=click.Path(exists=True, path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def command(groups: Path, as_json: bool) -> None:
    """Count the groups, captions and videos of a groups file, or of each split of a release."""
    if groups.is_dir():
        columns = report = _release_stats(groups)
    else:
        report = _file_stats(groups)
        columns = {groups.name: report}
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


def _release_stats(folder: Path) -> dict[str, Any]:
    from curation.core.formats.groups import group_stats
    from curation.core.formats.ids import SPLITS
    from curation.core.release import open_release

    release = open_release(folder)
    by_split = {split: group_stats(release.lines(split)) for split in SPLITS}
    if release.test_withheld:
        by_split["test"].update(captions=None, unique_captions=None, model_captions=None)
    return by_split


def _cell(key: str, stats: dict[str, Any]) -> str:
    value = stats[key]
    if value is None:
        return "withheld" if key.endswith("captions") else "-"
    if isinstance(value, dict):
        return "  ".join(f"{size}: {count:,}" for size, count in value.items()) or "-"
    return f"{value:,.2f}" if isinstance(value, float) else f"{value:,}"
