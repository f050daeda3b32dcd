from pathlib import Path
from typing import Any

import click

from groupcap.cli._workspace import json_option, open_collection, run_job
from groupcap.cli.options import OptionsCommand
from groupcap.cli.targets import is_folder_of_groups
from groupcap.cli.terminal import note, print_json, print_table, terminal_progress
from groupcap_common.errors import UserError
from groupcap_common.wording import counted


@click.command(
    "report", cls=OptionsCommand, declaration="curation.core.report.options:ReportOptions"
)
@click.argument("release")
@click.option(
    "--out", required=True, type=click.Path(path_type=Path), metavar="DIR", help="A new folder."
)
@click.option("--version", type=int, help="A collection's version. By default, the newest.")
@click.option(
    "--videos",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="For a folder: where the clips are that the release does not hold.",
)
@click.option("--language", metavar="TAG", help="For a folder that does not state its captions'.")
@click.option(
    "--withhold-test", is_flag=True, help="For a folder: leave out the test captions that it holds."
)
@json_option
def command(
    release: str,
    out: Path,
    version: int | None,
    videos: Path | None,
    language: str | None,
    withhold_test: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Write a release's statistics for a paper: tables, figures, sample groups and report.html.

    RELEASE is a release's folder, a folder of AbstrActs files, or a collection's name.
    """
    if Path(release).is_file():
        hint = "Unpack it first." if release.endswith(".zip") else "Name the folder that holds it."
        raise click.UsageError(f"{release} is a file. {hint}")
    if is_folder_of_groups(Path(release)):
        if version is not None:
            raise click.UsageError("--version is for a collection. A folder is one version.")
        index = _of_folder(Path(release), out, options, videos, language, withhold_test)
    elif videos or language or withhold_test:
        raise click.UsageError(
            f"{release} is not a release's folder. --videos, --language and --withhold-test are "
            "for one, since a collection has its own clips and settings."
        )
    else:
        index = _of_collection(release, version, out, options)
    if as_json:
        print_json(index)
    else:
        _summarize(index, out)


def _of_folder(
    folder: Path,
    out: Path,
    options: dict[str, Any],
    videos: Path | None,
    language: str | None,
    withhold_test: bool,
) -> dict[str, Any]:
    from curation.core.chat.clip_files import clips_in_folder
    from curation.core.languages import parse_language
    from curation.core.release import open_release
    from curation.core.report import ReportOptions, build_report, check_destination, write_report
    from curation.core.report.build import clips_of

    chosen, release = ReportOptions(**options), open_release(folder)
    check_destination(out, folder)
    clips = {}
    if videos:
        groups = [group for split in release.splits for group in release.groups(split)]
        clips = clips_in_folder(videos, groups)
        if not any(video in clips for group in groups for video in group.video_ids):
            raise UserError(f"No file in {videos} is named after one of the release's videos.")
    with terminal_progress() as progress:
        report = build_report(
            release,
            chosen,
            progress,
            clips=clips | clips_of(release),
            language=parse_language(language) if language else "",
            withhold_test=withhold_test,
        )
        return write_report(report, out, progress)


def _of_collection(
    name: str, version: int | None, out: Path, options: dict[str, Any]
) -> dict[str, Any]:
    from curation.core.report import ReportOptions, check_destination

    ReportOptions(**options)
    check_destination(out)
    try:
        collection = open_collection(name)
    except UserError as error:
        raise UserError(f"{name} is not a release's folder. {error}") from error
    from curation.services.releases.reporting import JOB_KIND, copy_report, index_of, report_of
    from curation.services.releases.versions import find_release, releases_of

    release = (
        releases_of(collection).first() if version is None else find_release(collection, version)
    )
    if release is None:
        raise UserError(f"{collection} has no release yet. `groupcap export` makes one.")
    run_job(collection, JOB_KIND, release=release.pk, **options)
    if (report := report_of(release)) is None:
        raise UserError("The report was deleted just now, with its release or one of its videos.")
    copy_report(report, out)
    return index_of(report)


def _summarize(index: dict[str, Any], out: Path) -> None:
    items = [item for section in index["sections"] for item in section["items"]]
    print_table(items[0]["header"], items[0]["rows"])
    for one in index["left_out"]:
        note(f"Left out: {one['what']}. {one['why']}")
    for remark in index["notes"]:
        note(remark)
    tables = sum(item["kind"] == "table" for item in items)
    click.echo(
        f"{counted(tables, 'table')} and {counted(len(items) - tables, 'figure')} are in {out}. "
        f"Open {out / 'report.html'} to see them all."
    )
