import pytest
from rest_framework.test import APIClient

from tests.modeling.runs.lab import stored_release
from tests.modeling.training import toy
from tests.modeling.training.conftest import one_thread, pretrained  # noqa: F401


@pytest.fixture
def release(tmp_path, owner, settings):
    settings.GROUPCAP_IMPORT_ROOTS = [str(tmp_path / "pretrained")]
    return stored_release(toy.write_release(tmp_path / "release"), owner)


@pytest.fixture
def api(release, owner):
    """Call a route of the release's collection, as its owner or as another user."""

    def call(method, route, data=None, user=owner, **options):
        client = APIClient()
        client.force_authenticate(user)
        address = f"/api/v1/collections/{release.collection_id}/{route}"
        return getattr(client, method)(address, data, **options)

    return call
