import pytest
from rest_framework.test import APIClient

from tests.contrastive.kitchen import make_kitchen
from tests.modeling.training.conftest import one_thread  # noqa: F401


@pytest.fixture
def kitchen(tmp_path, owner):
    return make_kitchen(tmp_path, owner)


@pytest.fixture
def api(owner):
    """Call a route of a collection as its owner, and return the body."""

    def call(collection, method, route, data=None, status=200):
        client = APIClient()
        client.force_authenticate(owner)
        address = f"/api/v1/collections/{collection.pk}/{route}"
        options = {} if method == "get" else {"format": "json"}
        response = getattr(client, method)(address, data, **options)
        assert response.status_code == status, response.content
        return response.json()

    return call
