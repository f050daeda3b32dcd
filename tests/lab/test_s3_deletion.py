"""Deleting and freeing files that lie in a bucket."""

import pytest

from tests.curation.services import test_release_clips_stored as clips
from tests.deletion import test_collections, test_takedown
from tests.lab.test_s3 import endpoint, use_bucket  # noqa: F401
from tests.world import caption_groups

pytestmark = [pytest.mark.lab, pytest.mark.django_db]


def test_a_collection_and_a_video_leave_no_object(tmp_path, owner, command, request):
    test_collections.check_a_deleted_collection_leaves_no_file(tmp_path, owner, command)
    collection = request.getfixturevalue("collection")
    test_takedown.test_a_takedown_leaves_nothing_of_the_video(collection, owner, command)


def test_a_takedown_reaches_a_releases_clip(tmp_path, owner, command, client, collection):
    caption_groups(collection)
    clips.test_a_takedown_reaches_every_versions_clip(
        clips.share(collection), command, client, owner, tmp_path
    )
