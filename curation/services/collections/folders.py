"""The collection that stands for a folder of videos."""

from itertools import count
from pathlib import Path

from django.db.models import QuerySet

from curation.models import Collection
from jobs.models import Job

IMPORT_KINDS = ("import", "folder")
_CAPTION_FILES = ("captions.jsonl", "captions.json", "captions.csv", "captions.tsv")


def captions_beside(folder: Path) -> Path | None:
    return next(filter(Path.is_file, (folder / name for name in _CAPTION_FILES)), None)


def import_jobs(collection: Collection) -> QuerySet[Job]:
    return Job.objects.filter(scope=collection.scope, kind__in=IMPORT_KINDS)


def was_imported(collection: Collection, folder: Path) -> bool:
    imports = import_jobs(collection)
    named = (arguments.get("videos") for arguments in imports.values_list("arguments", flat=True))
    return any(Path(path).resolve() == folder.resolve() for path in named if path)


def name_for_folder(folder: Path) -> str:
    """Its own name, with a number where a collection of other videos has that already."""
    stem = "".join(filter(str.isprintable, folder.resolve().name)).strip()[:90] or "videos"
    names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    return next(name for name in names if _is_free_for(name, folder))


def _is_free_for(name: str, folder: Path) -> bool:
    existing = Collection.objects.filter(name=name).first()
    return existing is None or was_imported(existing, folder)
