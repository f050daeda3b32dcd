"""All that a workspace holds, in a form that two runs of one job must share."""

import hashlib
import json
from collections import Counter
from pathlib import Path
from typing import Any

from django.apps import apps
from django.db import models

from curation.models import Collection

_APPS = ("curation", "modeling")


class _CrowdsRowError(Exception):
    """The row belongs to the collection that the crowd writes to."""


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


class Outcome:
    """Every row of every table of videos, scores, releases and runs, and every stored file.

    A row's id, which a rolled-back transaction shifts, gives way to a digest of the row, and a
    file's name to a digest of its bytes. Times, durations and random keys are left out.
    """

    def __init__(self, storage: Path, crowds: Collection) -> None:
        self._files = {
            path.relative_to(storage).as_posix(): path
            for path in storage.rglob("*")
            if path.is_file()
        }
        self._folders = {name.rpartition("/")[0] for name in self._files}
        self._named: set[str] = set()
        self._crowds = (Collection, crowds.pk)
        self._digests: dict[tuple[type[models.Model], Any], str] = {}
        self._rows = {
            model: model.objects.in_bulk()
            for app in _APPS
            for model in apps.get_app_config(app).get_models()
        }
        self.tables = {model.__name__: self._table(model) for model in self._rows}
        self.stray_files = sorted(self._files.keys() - self._named)

    def _table(self, model: type[models.Model]) -> Counter[str]:
        found: Counter[str] = Counter()
        for pk in self._rows[model]:
            try:
                found[self._row(model, pk)] += 1
            except _CrowdsRowError:
                continue
        return found

    def _row(self, model: type[models.Model], pk: Any) -> str:
        if (model, pk) == self._crowds:
            raise _CrowdsRowError
        if (model, pk) not in self._digests:
            row, facts = self._rows[model][pk], {}
            for field in model._meta.concrete_fields:
                value = getattr(row, field.attname)
                if field.related_model in self._rows and value is not None:
                    facts[field.name] = self._row(field.related_model, value)
                elif not field.is_relation and not isinstance(
                    field, models.AutoField | models.DateTimeField | models.UUIDField
                ):
                    facts[field.name] = self._plain(value)
            self._digests[model, pk] = _digest(facts)
        return self._digests[model, pk]

    def _plain(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._plain(item) for key, item in value.items() if key != "seconds"}
        if isinstance(value, list):
            return list(map(self._plain, value))
        if isinstance(value, str) and value in self._files:
            return self._content(value)
        if isinstance(value, str) and value in self._folders:
            within = (name for name in self._files if name.startswith(f"{value}/"))
            return {name.removeprefix(value): self._content(name) for name in within}
        return value

    def _content(self, name: str) -> str:
        self._named.add(name)
        content = self._files[name].read_bytes()
        if name.startswith("runs/") and name.endswith(".json"):
            return _digest(self._plain(json.loads(content)))
        return hashlib.sha256(content).hexdigest()

    def differences(self, unbroken: "Outcome") -> list[str]:
        return [
            f"{name}: {(wanted - found).total()} rows lacking, {(found - wanted).total()} unwanted"
            for name, wanted in unbroken.tables.items()
            if (found := self.tables[name]) != wanted
        ]
