"""The configurations that Hugging Face `datasets` finds in a release."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from curation.core.release.contents import Contents
from curation.core.release.group_rows import GROUP_FIELDS, group_rows
from curation.core.release.manifest import VIDEO_CAPTIONS, groups_file, split_file
from curation.core.release.schema import Shape

DEFAULT, GROUPS = "default", "groups"
# In a release with clips: the groups' columns of clips, and the ids that each one follows.
CLIP_COLUMNS = {"videos": "video_ids", "references": "reference_ids"}
_HUB_SPLITS = {"train": "train", "val": "validation", "test": "test"}


class Part(NamedTuple):
    """One split of a configuration: a JSON Lines file, and a function that gives its rows."""

    file: str
    rows: Callable[[], Iterable[dict[str, Any]]]


@dataclass(frozen=True)
class Config:
    name: str
    fields: dict[str, Shape]
    splits: dict[str, Part]


def configs_of(contents: Contents) -> list[Config]:
    # `datasets` fails on a split that has no lines, so only the others are declared.
    splits = {_HUB_SPLITS[split]: split for split, rows in contents.rows.items() if rows}
    lines = {n: Part(split_file(s), partial(iter, contents.rows[s])) for n, s in splits.items()}
    groups = {n: Part(groups_file(s), partial(group_rows, contents, s)) for n, s in splits.items()}
    configs = [
        Config(DEFAULT, contents.line_fields, lines),
        Config(GROUPS, GROUP_FIELDS, groups),
    ]
    if contents.videos:
        videos = {"videos": Part(VIDEO_CAPTIONS, lambda: contents.video_rows)}
        configs.append(Config("video_captions", contents.video_fields, videos))
    return configs


def table_name(config: str, split: str) -> str:
    """Of a table in the folder of clips."""
    return f"{config}-{split}.parquet"
