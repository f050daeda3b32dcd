import pytest

from tests.annotation.crowd import make_ready_groups


@pytest.fixture
def three_groups(owner):
    return make_ready_groups(owner, 3)
