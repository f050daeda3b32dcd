from collections import Counter

import numpy as np
import pytest

from curation.core.formats.records import VideoRecord
from curation.services.collections import create_collection
from curation.services.features import add_features
from curation.services.splits import assign_missing_splits
from curation.services.videos import ImportTally, add_records


@pytest.mark.parametrize("seed", range(3))
def test_videos_without_features_fill_no_split(owner, seed):
    things = create_collection("things", owner)
    add_records(things, [VideoRecord(f"absent{n}", ["a dog"]) for n in range(12)], ImportTally())
    arrays = {f"here{n}": np.ones((1, 4), np.float32) for n in range(10)}
    add_features(things, "features", arrays, 4, ImportTally())
    assert sum(assign_missing_splits(things, (8, 1, 1), seed).values()) == 22
    splits = things.videos.filter(video_id__in=arrays).values_list("split", flat=True)
    assert Counter(splits) == {"train": 6, "val": 2, "test": 2}
