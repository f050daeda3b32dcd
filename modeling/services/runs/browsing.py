"""Results' groups and paired tests for pages and routes, which may raise `Pending`."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from curation.services.deferred import deferred, find_row
from curation.services.releases.withholding import Readable
from modeling.models import Result
from modeling.services.runs import results


def group_rows(readable: Readable, shown: Sequence[Result], order: str) -> Any:
    """As `GroupRows`: a length, and slices."""
    return _group_rows(readable, stored=_keys(shown), order=order)["items"]


def paired_tests(readable: Readable, pair: Sequence[Result]) -> dict[str, dict[str, Any]]:
    """The fields of each metric's `Comparison`."""
    return _paired_tests(readable, stored=_keys(pair))["tests"]


def _keys(shown: Sequence[Result]) -> list[tuple[int, str]]:
    """With the file, which is another once a result is scored again."""
    return [(result.pk, result.evaluation_file) for result in shown]


def _results(stored: Sequence[tuple[int, str]]) -> list[Result]:
    return [find_row(Result.objects.select_related("run__release"), pk) for pk, _ in stored]


@deferred("run-groups", "Read the run's captions")
def _group_rows(readable: Readable, stored: list[Any], order: str) -> dict[str, Any]:
    return {"items": results.GroupRows(_results(stored), readable.role, order)}


@deferred("paired-test", "Test the difference between two runs")
def _paired_tests(readable: Readable, stored: list[Any]) -> dict[str, Any]:
    tests = results.compare(*_results(stored))
    return {"tests": {name: asdict(test) for name, test in tests.items()}}
