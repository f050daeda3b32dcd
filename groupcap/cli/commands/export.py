from pathlib import Path
from typing import Any

import click

from groupcap.cli._workspace import json_option, open_collection, run_job
from groupcap.cli.options import OptionsCommand
from groupcap.cli.terminal import note, print_json, print_table

_LEAKS = ("shared_videos", "shared_sources")


@click.command(
    "export", cls=OptionsCommand, declaration="curation.core.release.options:ReleaseOptions"
)
@click.argument("name")
@click.option(
    "--out", required=True, type=click.Path(path_type=Path), metavar="DIR", help="A new folder."
)
@click.option("--version", type=int, help="Copy this earlier release, and make no new one.")
@json_option
def command(name: str, out: Path, version: int | None, as_json: bool, **options: Any) -> None:
    """Make a release of a collection, and copy it to a folder."""
    if version is not None and any(options.values()):
        raise click.UsageError("--version copies a release as it is, so it takes only --out.")
    collection = open_collection(name)
    from curation.core.audit.report import audit_files
    from curation.core.release.options import ReleaseOptions
    from curation.services.releases.clips import clips_warning
    from curation.services.releases.exporting import check_destination, copy_release
    from curation.services.releases.versions import find_release
    from curation.services.releases.withholding import begin_withholding, blind_test_warning
    from groupcap_common.wording import some_of

    if begin_withholding(collection, ReleaseOptions(**options)):
        note("Test captions are withheld from now on, even if this export fails.")
    check_destination(out)
    is_copy = version is not None
    if version is None:
        version = run_job(collection, "release", **options)["version"]
        if left := [key for key in collection.imported_keys if key not in options["keep_keys"]]:
            note(f"Imported keys left out: {some_of(left, 10)}. --keep-key carries one over.")
    collection.refresh_from_db()
    release = find_release(collection, version)
    copy_release(release, out)
    for warning in filter(None, (blind_test_warning(release), clips_warning(release))):
        note(warning)
    # A version that an older groupcap made was never checked for leaks.
    if is_copy and any(audit_files([out])["counts"][check] for check in _LEAKS):
        note(f"This version leaks between splits. `groupcap audit {out}` lists the videos.")
    _report(release.manifest, out, as_json)


def _report(manifest: dict[str, Any], out: Path, as_json: bool) -> None:
    from curation.core.release.responsible_ai import unstated_note

    if as_json:
        print_json(manifest)
        return
    facts = manifest["facts"]
    for reason, count in facts.get("dropped", {}).items():
        note(f"Left out {count:,} ({reason}).")
    for remark in facts.get("notes", ()):
        note(remark)
    if manifest["test_withheld"]:
        note("The test captions are withheld. Only --publish-test releases them.")
    if unstated := unstated_note(facts):
        note(f"{unstated} `groupcap card` sets them.")
    if clips := manifest.get("clips"):
        note(f"Clips in videos/: {len(clips):,}, under {facts['video_license']}.")
    sizes = manifest["sizes"]
    print_table(
        ["", *sizes],
        [
            [key.replace("_", " ").capitalize(), *(f"{split[key]:,}" for split in sizes.values())]
            for key in ("groups", "videos", "unique_videos")
        ],
    )
    click.echo(f"{facts['name']} version {facts['version']} is in {out}.")
