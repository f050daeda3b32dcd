import pytest

from jobs.models import Lane
from jobs.registry import KINDS, Kind


@pytest.fixture
def kind(monkeypatch):
    """Register a function as a kind of job, under its own name, for this test only."""

    def register(function, lane=Lane.CPU):
        name = function.__name__
        monkeypatch.setitem(KINDS, name, Kind(name, name.capitalize(), lane, function))
        return name

    return register
