"""Fetching a published release, checked against its manifest."""

import os
import shutil
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from huggingface_hub.utils import disable_progress_bars

from curation.core.hub.names import parse_address, tag_of
from curation.core.hub.repository import LOG_IN, Repository, connected, own_token
from curation.core.release.manifest import MANIFEST, checksum, read_manifest
from curation.core.release.verify import stays_inside
from groupcap_common.errors import InputError, UserError
from groupcap_common.progress import Progress, silent
from groupcap_common.wording import some_of

_THREADS = 4


def download_release(
    address: str, folder: Path, *, use_token: bool = True, progress: Progress = silent
) -> int:
    """Fill a new folder from `owner/name` or `owner/name@v2`, and return the version.

    The files go through the client's cache, so a second try fetches only those that are missing.
    """
    name, wanted = parse_address(address)
    progress(f"Asking the hub for {name}")
    with connected(name, own_token() if use_token else None) as repository, disable_progress_bars():
        if (head := repository.head()) is None:
            private = (
                f"If it is private: {LOG_IN}."
                if use_token
                else "Only `groupcap import` reads private ones."
            )
            raise UserError(f"The hub has no data set {name} that you may read. {private}")
        tagged = repository.versions()
        if wanted and wanted not in tagged:
            there = some_of([tag_of(version) for version in sorted(tagged)], 10) or "none"
            raise UserError(f"{name} has no tag {tag_of(wanted)}. Its versions are: {there}.")
        version = wanted or max(tagged, default=0)
        commit = tagged.get(version, head.commit)
        manifest = _manifest(repository, commit, folder)
        stated = manifest["facts"].get("version", 1)
        if type(stated) is not int or (version and stated != version):
            where = f"The tag {tag_of(version)} of {name}" if version else name
            raise InputError(f"{where} holds a release that gives its version as {stated!r:.20}.")
        _check_listing(repository, commit, manifest["files"], folder)
        pool = ThreadPoolExecutor(_THREADS)
        try:
            fetches = [
                pool.submit(_fetch_checked, repository, commit, file, entry, folder)
                for file, entry in manifest["files"].items()
            ]
            for done, fetch in enumerate(fetches):
                progress("Downloading files", done, len(fetches))
                fetch.result()
        finally:
            pool.shutdown(cancel_futures=True)
    return stated


def _manifest(repository: Repository, commit: str, folder: Path) -> dict[str, Any]:
    repository.fetch(commit, MANIFEST, into=folder)
    try:
        manifest = read_manifest(folder)
    except InputError as error:
        raise InputError(str(error).replace(str(folder), repository.name)) from None
    if manifest is None:
        raise InputError(f"{repository.name} holds no groupcap release: it has no {MANIFEST}.")
    return manifest


def _check_listing(
    repository: Repository, commit: str, files: Mapping[str, Mapping[str, Any]], folder: Path
) -> None:
    """Refuse what is sure to fail, before gigabytes are fetched."""
    sizes = {name: file.size for name, file in repository.files(commit).items()}
    wrong = [
        name
        for name, entry in files.items()
        if not stays_inside(name) or name == MANIFEST or sizes.get(name, -1) != entry["bytes"]
    ]
    if wrong:
        raise _altered(repository, wrong)
    needed, free = sum(sizes[name] for name in files), shutil.disk_usage(folder).free
    if needed > free:
        raise UserError(
            f"{repository.name} takes {needed / 1e9:,.1f} GB, and {free / 1e9:,.1f} GB are free."
        )


def _fetch_checked(
    repository: Repository, commit: str, name: str, entry: Mapping[str, Any], folder: Path
) -> None:
    # The fault may lie with the cache or with one transfer, so it is fetched once more.
    for again in (False, True):
        cached = repository.fetch(commit, name, again=again)
        if cached and checksum(cached)["sha256"] == entry["sha256"]:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            try:
                os.link(cached.resolve(), folder / name)
            except OSError:
                shutil.copyfile(cached, folder / name)
            return
    raise _altered(repository, [name])


def _altered(repository: Repository, names: list[str]) -> InputError:
    return InputError(
        f"{repository.name} does not match its checksums. Missing or changed: {some_of(names)}."
    )
