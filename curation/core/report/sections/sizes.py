"""Sizes by split, as in Table 1 of the AbstrActs paper."""

from collections.abc import Iterator, Mapping
from typing import Any

from curation.core.formats.groups import stats_of_groups
from curation.core.report.dataset import Dataset
from curation.core.report.histograms import histogram
from curation.core.report.items import Item
from curation.core.report.tabulating import ALL, Cell, Value, by_split
from curation.core.report.tokens import vocabulary

_OF_GROUPS = {
    "groups": "Groups",
    "videos": "Videos",
    "unique_videos": "Unique videos",
    "reference_videos": "Reference videos",
    "videos_per_group": "Videos per group",
}


def sizes(dataset: Dataset, stats: Mapping[str, Mapping[str, Any]]) -> Iterator[Item]:
    columns = {split: stats[split] for split in dataset.groups}
    words = {split: vocabulary(captions) for split, captions in dataset.captions.items()}
    if len(columns) > 1:
        columns[ALL] = stats_of_groups([group for own in dataset.groups.values() for group in own])
        words[ALL] = set().union(*words.values())

    def row(key: str) -> dict[str, Value]:
        return {split: own[key] for split, own in columns.items()}

    of_captions: dict[str, Mapping[str, Value]] = {
        "Captions": row("captions"),
        "Unique captions": row("unique_captions"),
        "Written by a model": row("model_captions"),
        "Captions also in train": _also_in_train(dataset),
        "Vocabulary": {split: len(own) for split, own in words.items()},
        f"{dataset.unit.capitalize()}s per caption": row("words_per_caption"),
    }
    rows = {label: row(key) for key, label in _OF_GROUPS.items()} | {
        label: {s: Cell.WITHHELD if dataset.is_withheld(s) else own.get(s) for s in columns}
        for label, own in of_captions.items()
        if any(own.values())
    }
    is_contrastive = any(rows["Reference videos"].values())
    if not is_contrastive:
        del rows["Reference videos"]
    note = (
        f"Videos counts a {'target ' * is_contrastive}video once for each group that it is in. "
        f"The vocabulary is the captions' distinct {dataset.unit}s, without case or punctuation."
    )
    if "Captions also in train" in rows:
        note += " A caption is also in train if train has it word for word."
    yield by_split("sizes", "Sizes by split", note + dataset.without_test, "Statistic", rows)
    yield histogram(
        "group-sizes",
        "Sizes of the groups",
        "Reference videos are not counted." * is_contrastive,
        {split: [len(group.video_ids) for group in own] for split, own in dataset.groups.items()},
        "Number of videos",
        "groups",
    )


def _also_in_train(dataset: Dataset) -> dict[str, int]:
    train = {caption.strip() for caption in dataset.captions.get("train", ())}
    return {
        split: sum(caption.strip() in train for caption in captions)
        for split, captions in dataset.captions.items()
        if split != "train"
    }
