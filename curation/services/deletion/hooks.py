"""What an app tells a deletion about its own tables and files, in a module called `deletion`.

Each of these names is optional.

- `describe(selection, impact)` adds what of its own would go, stay or stand in the way.
- `worked_groups(group_ids)` returns those that it must keep, since people worked on them.
- `remove(selection)` deletes or detaches its rows, in the transaction that deletes the selection.
  It is called for each batch and, with `whole`, before the first and after the last. It passes its
  stored files to `discard`.
- `STORAGE_FOLDERS` lists a `StorageFolder` for each folder that it stores files in.
- `files_in_use(names)` yields those of these stored files that it needs. It may yield others too.
- `UNAFFECTED_JOBS` lists its kinds of job that may go on while part of their collection is deleted.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import timedelta
from importlib import import_module
from typing import Any

from django.apps import apps
from django.utils.module_loading import module_has_submodule

from curation.models import Collection, DiscardedFile
from groupcap_common.batches import chunks


@dataclass(frozen=True)
class Selection:
    """What is to be deleted from one collection, by primary key."""

    collection: Collection
    videos: frozenset[int] = frozenset()
    groups: frozenset[int] = frozenset()
    groupings: frozenset[int] = frozenset()
    feature_sets: frozenset[int] = frozenset()
    releases: frozenset[int] = frozenset()
    # The collection itself.
    whole: bool = False
    # With `whole`: crowdworkers' answers were asked for by name, so they go too.
    with_answers: bool = False


@dataclass
class Impact:
    """What a deletion would do."""

    # Phrases, such as "3 groups".
    deletes: list[str] = field(default_factory=list)
    # Sentences on what stays or changes.
    notes: list[str] = field(default_factory=list)
    # Sentences on why it cannot be done now.
    obstacles: list[str] = field(default_factory=list)
    # The groups that stay, since people worked on them.
    kept_groups: set[int] = field(default_factory=set)
    # Whether an emptied collection stays, as the home of its answers and its ledger.
    keeps_collection: bool = False


@dataclass(frozen=True)
class StorageFolder:
    """A folder in which `gc` looks for files that no app uses. Several apps may declare one."""

    name: str
    # The kinds of job that store a file there, or take up one that lies there, before a row names
    # it. Nothing is removed from the folder while one of them runs.
    jobs: tuple[str, ...] = ()
    # How old a stray file must be, where a request stores files before a row names them.
    min_age: timedelta = timedelta(0)


def hooks(name: str, module: str = "deletion") -> list[Any]:
    """The value of this name in each app's module of that name."""
    modules = [
        import_module(f"{app.name}.{module}")
        for app in apps.get_app_configs()
        if module_has_submodule(app.module, module)
    ]
    return [getattr(found, name) for found in modules if hasattr(found, name)]


def discard(names: Iterable[str | None]) -> None:
    """Note files to be removed, unless something still uses them. A folder's name ends in /."""
    for some in chunks(sorted(set(filter(None, names)))):
        # A fresh note, since whoever has read an earlier one may have found the file still in use.
        DiscardedFile.objects.filter(name__in=some).delete()
        noted = [DiscardedFile(name=name) for name in some]
        DiscardedFile.objects.bulk_create(noted, ignore_conflicts=True)
