"""Checking a release's files against its manifest."""

from collections.abc import Container
from pathlib import Path, PurePosixPath

from curation.core.formats.ids import SPLITS
from curation.core.release.manifest import MANIFEST, checksum, read_manifest, split_file
from groupcap_common.errors import InputError


def verify_release(folder: Path | str, *, skip: Container[str] = ()) -> list[str]:
    """Check a release's files, except those in `skip`, and return one sentence per problem."""
    folder = Path(folder)
    if not folder.is_dir():
        return [f"{folder} is not a folder."]
    try:
        manifest = read_manifest(folder)
    except InputError as error:
        return [str(error)]
    if manifest is None:
        return [f"{MANIFEST} is missing, so there are no checksums to compare."]
    listed = manifest["files"]
    problems = []
    for name, expected in listed.items():
        if name in skip:
            continue
        if not stays_inside(name) or not (folder / name).resolve().is_relative_to(folder.resolve()):
            problems.append(f"{name!r} lies outside the release, and was not read.")
        elif not (folder / name).is_file():
            problems.append(f"{name} is missing.")
        elif (size := (folder / name).stat().st_size) != expected["bytes"]:
            problems.append(f"{name} has changed: it has {size} bytes, not {expected['bytes']}.")
        elif checksum(folder / name)["sha256"] != expected["sha256"]:
            problems.append(f"{name} has changed: its SHA-256 differs.")
    present = {p.relative_to(folder).as_posix() for p in folder.rglob("*") if not p.is_dir()}
    for name in sorted(present - listed.keys() - {MANIFEST}):
        if not is_clutter(name):
            problems.append(f"{name} is extra: the manifest does not list it.")
    for name in map(split_file, SPLITS):
        if name not in listed and name not in present:
            problems.append(f"{name} is missing.")
    return problems


def verified_files(folder: Path, action: str) -> list[str]:
    """The names of all of a sound release's files. A damaged one cannot be `action`."""
    problems = verify_release(folder)
    if problems or (manifest := read_manifest(folder)) is None:
        raise InputError(f"The release cannot be {action}. {' '.join(problems[:10])}")
    return sorted({MANIFEST, *manifest["files"]})


def stays_inside(name: str) -> bool:
    parts = name.split("/")
    odd = not name.isprintable() or "\\" in name or ":" in parts[0]
    return not odd and all(part not in ("", ".", "..") and len(part) < 256 for part in parts)


def is_clutter(name: str) -> bool:
    """What file browsers, Git, Python and the Hugging Face client leave in a folder."""
    return any(
        part.startswith(("._", ".git"))
        or part in (".DS_Store", ".cache", "__MACOSX", "__pycache__", "Thumbs.db", "desktop.ini")
        for part in PurePosixPath(name).parts
    )
