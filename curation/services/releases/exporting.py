"""Copy a stored release to a folder of the user's. It appears whole or not at all."""

from pathlib import Path

from curation.core.release import open_release, verify_release
from curation.core.release.staging import publish, staged, taken
from curation.core.release.verify import verified_files
from curation.models import Release
from curation.services.releases.stored import write_out
from curation.services.releases.versions import require_all_clips
from groupcap_common.errors import UserError
from groupcap_common.staging_folders import sweep_stages


def check_destination(folder: Path) -> None:
    """Refuse, before any work, a folder that holds something other than a release."""
    if folder.exists() and not folder.is_dir():
        raise UserError(f"{folder} is a file. Name a new folder for the release.")
    sweep_stages(folder)
    if _is_occupied(folder) and not (folder / "manifest.json").is_file():
        raise UserError(f"{folder} is not empty. Name a new folder for the release.")


def _is_occupied(folder: Path) -> bool:
    return folder.is_dir() and any(folder.iterdir())


def copy_release(release: Release, folder: Path) -> None:
    check_destination(folder)
    require_all_clips(release)
    folder = folder.resolve()
    if _is_occupied(folder):
        if open_release(folder).manifest == release.manifest and not verify_release(folder):
            return
        raise UserError(
            f"{folder} holds another release, and releases are never overwritten. This one is "
            f"safe in the workspace as version {release.version}: export again to a new folder."
        )
    with staged(folder) as stage:
        write_out(release, stage)
        verified_files(stage, "copied")
        if not publish(stage, folder):
            raise taken(folder)
