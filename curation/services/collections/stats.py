"""The sizes of a collection's splits, counted as `groupcap stats` counts those of a release."""

from collections import Counter
from typing import Any

from django.db.models import Count, Q

from curation.core.formats.groups import caption_length
from curation.core.formats.ids import SPLITS
from curation.models import Caption, Collection, Group, Member, Source
from curation.services.groups.grouping import current_groups


def collection_stats(collection: Collection) -> dict[str, dict[str, Any]]:
    """By split: the groups in use with all their videos and captions, whatever their verdicts."""
    return {split: _split_stats(collection, split) for split in SPLITS}


def _split_stats(collection: Collection, split: str) -> dict[str, Any]:
    groups = current_groups(collection).filter(split=split).order_by()
    sizes = dict(groups.values_list("size").annotate(Count("pk")))
    states = dict(groups.values_list("state").annotate(Count("pk")))
    is_target = Q(role=Member.Role.TARGET)
    videos = Member.objects.filter(group__in=groups).aggregate(
        videos=Count("pk", filter=is_target),
        unique_videos=Count("video", filter=is_target, distinct=True),
        reference_videos=Count("pk", filter=~is_target),
    )
    texts, by_models = set(), 0
    sums: Counter[str] = Counter()
    counts: Counter[str] = Counter()
    for caption in Caption.objects.filter(group__in=groups, withdrawn=False).iterator():
        texts.add(caption.text.strip())
        by_models += caption.source == Source.MODEL
        values = {
            "words": [caption_length(caption.text)],
            "abstractness": [caption.abstractness],
            "ter": [video.ter for video in caption.scores],
            "fit": caption.fits[: len(caption.video_scores)],
        }
        for name, found in values.items():
            known = [value for value in found if value is not None]
            sums[name] += sum(known)
            counts[name] += len(known)
    means = {name: sums[name] / count for name, count in counts.items() if count}
    total = sum(sizes.values())
    return {
        "groups": total,
        "captions": counts["words"],
        **videos,
        "unique_captions": len(texts),
        "model_captions": by_models,
        "videos_per_group": videos["videos"] / total if total else None,
        "words_per_caption": means.get("words"),
        "mean_abstractness": means.get("abstractness"),
        "mean_ter_score": means.get("ter"),
        "mean_fit": means.get("fit"),
        "group_sizes": {str(size): sizes[size] for size in sorted(sizes)},
        "group_states": {state: states[state] for state in Group.State.values if state in states},
    }
