"""Filters and sorting of the lists, as the pages, the API and bulk review read them from a URL."""

from collections.abc import Mapping
from typing import Any

import django_filters as filters
from django import forms
from django.db import connection
from django.db.models import Exists, F, OuterRef, Prefetch, Q, QuerySet
from django.db.models.expressions import RawSQL

from curation.core.words import needles
from curation.models import (
    Caption,
    Clip,
    Collection,
    Group,
    Member,
    Source,
    Split,
    Video,
    VideoWords,
    damaged_clips,
)
from curation.services.groups.grouping import current_groups
from curation.services.key_sets import key_in
from groupcap_common.errors import UserError

# A group's columns that take `min_` and `max_` bounds, with their titles.
GROUP_SCORES = {
    "abstractness": "Abstractness",
    "fit": "Fit",
    "ter": "TER",
    "specificity": "Specificity",
    "similarity": "Similarity",
    "doubt": "Doubt",
    "size": "Size",
}
_IN_A_GROUP = Exists(Member.objects.filter(video=OuterRef("pk"), group__current=True))
VIDEO_STATUSES = {
    "playable": ("Playable", Q(clip__isnull=False) & ~Q(clip__in=damaged_clips("playable_file"))),
    "missing": ("File missing", Q(clip=None, media_error="")),
    "unplayable": ("Will not play", ~Q(media_error="")),
    "damaged": ("File damaged", Q(clip__in=damaged_clips())),
    "blank": ("Blank", Q(clip__in=Clip.objects.filter(blank=True))),
    "copy": ("Copy of another", Q(copy_of__isnull=False)),
    "uncaptioned": ("No captions", Q(caption_count=0)),
    "ungrouped": ("In no group", Q(~_IN_A_GROUP)),
}
_MAX_WORDS = 12


class _Number(filters.Filter):
    field_class = forms.FloatField


class _Id(filters.Filter):
    field_class = forms.IntegerField


class _YesNo(filters.TypedChoiceFilter):
    def __init__(self, **options: Any) -> None:
        super().__init__(
            choices=[("", "Any"), ("true", "Yes"), ("false", "No")],
            coerce=lambda text: text == "true",
            **options,
        )


class _Sort(filters.ChoiceFilter):
    """One column, with `-` for falling order. Unknown values come last, and ties go by age."""

    def __init__(self, columns: Mapping[str, str], default: str) -> None:
        choices = [
            (sign + column, f"{title}, {way}")
            for column, title in columns.items()
            for sign, way in (("", "rising"), ("-", "falling"))
        ]
        super().__init__(choices=choices, empty_label=default, label="Sort by")

    def filter(self, qs: QuerySet, value: str) -> QuerySet:
        if not value:
            return qs
        column = F(value.removeprefix("-"))
        way = column.desc if value.startswith("-") else column.asc
        return qs.order_by(way(nulls_last=True), "pk")


class GroupFilter(filters.FilterSet):
    """It keeps the order of the groups that it is given, unless `sort` says another."""

    q = filters.CharFilter(method="_by_words", max_length=200, label="Words of a caption")
    state = filters.ChoiceFilter(
        choices=[
            ("captioned", "Captioned, in any state"),
            ("kept", "Passed or accepted"),
            *Group.State.choices,
        ],
        method="_by_state",
        empty_label="Any",
        label="State",
    )
    split = filters.ChoiceFilter(choices=Split.choices, empty_label="Any", label="Split")
    worker = filters.CharFilter(method="_by_worker", max_length=20, label="Worker")
    source = filters.ChoiceFilter(
        choices=Source.choices, method="_by_source", empty_label="Any", label="Caption's source"
    )
    video = filters.CharFilter(method="_by_video", max_length=255, label="Has the video")
    grouping = _Id(min_value=0, max_value=2**62, label="Grouping")
    ready = _YesNo(label="Every clip plays")
    held = _YesNo(label="Held by a report")
    sort = _Sort({"id": "Number", **GROUP_SCORES, "split": "Split", "state": "State"}, "Default")

    class Meta:
        model = Group
        fields: list[str] = []

    @classmethod
    def get_filters(cls) -> dict[str, filters.Filter]:
        bounds = {
            f"{end}_{column}": _Number(
                column, lookup, label=f"{title}, {words}", min_value=-1e9, max_value=1e9
            )
            for column, title in GROUP_SCORES.items()
            for end, lookup, words in (("min", "gte", "at least"), ("max", "lte", "at most"))
        }
        return {**super().get_filters(), **bounds}

    def _by_words(self, groups: QuerySet[Group], name: str, text: str) -> QuerySet[Group]:
        words = [Q(text__icontains=word) for word in text.split()[:_MAX_WORDS]]
        return groups.filter(key_in(Caption.objects.filter(*words).values("group")))

    def _by_state(self, groups: QuerySet[Group], name: str, state: str) -> QuerySet[Group]:
        if state == "captioned":
            return groups.exclude(state=Group.State.UNCAPTIONED)
        if state == "kept":
            return groups.filter(state__in=[Group.State.PASSED, Group.State.ACCEPTED])
        return groups.filter(state=state)

    def _by_worker(self, groups: QuerySet[Group], name: str, writer: str) -> QuerySet[Group]:
        return groups.filter(pk__in=Caption.objects.filter(writer=writer).values("group"))

    def _by_source(self, groups: QuerySet[Group], name: str, source: str) -> QuerySet[Group]:
        return groups.filter(key_in(Caption.objects.filter(source=source).values("group")))

    def _by_video(self, groups: QuerySet[Group], name: str, video_id: str) -> QuerySet[Group]:
        return groups.filter(pk__in=Member.objects.filter(video__video_id=video_id).values("group"))


def _having_words(text: str) -> Q:
    """Plain words use the full-text index. Others are looked for in each video's line of words."""
    wanted = needles(text)[:_MAX_WORDS]
    plain = [needle[1:] for needle in wanted if needle.isascii() and needle[1:].isalnum()]
    others = [Q(line__contains=needle) for needle in wanted if needle.strip() not in plain]
    found = key_in(VideoWords.objects.filter(*others).values("video")) if others else Q()
    if not plain:
        return found
    if connection.vendor == "sqlite":
        query = " AND ".join(f'"{word}"*' for word in plain)
        sql = "SELECT rowid FROM curation_wordindex WHERE curation_wordindex MATCH %s"
    else:
        query = " & ".join(f"{word}:*" for word in plain)
        sql = (
            "SELECT video_id FROM curation_videowords "
            "WHERE to_tsvector('simple', left(line, 100000)) @@ to_tsquery('simple', %s)"
        )
    return found & key_in(RawSQL(sql, [query]))


class VideoFilter(filters.FilterSet):
    q = filters.CharFilter(method="_by_words", max_length=200, label="Words or an id")
    split = filters.ChoiceFilter(choices=Split.choices, empty_label="Any", label="Split")
    status = filters.ChoiceFilter(
        choices=[(name, title) for name, (title, _) in VIDEO_STATUSES.items()],
        method="_by_status",
        empty_label="Any",
        label="Status",
    )
    video_id = filters.CharFilter(max_length=255, label="Id")
    source_video_id = filters.CharFilter(max_length=255, label="Source video")
    sort = _Sort(
        {
            "video_id": "Id",
            "id": "Time added",
            "caption_count": "Captions",
            "clip__duration": "Length",
            "split": "Split",
        },
        "Default",
    )

    class Meta:
        model = Video
        fields: list[str] = []

    def _by_words(self, videos: QuerySet[Video], name: str, text: str) -> QuerySet[Video]:
        return videos.filter(_having_words(text) | Q(video_id__icontains=text))

    def _by_status(self, videos: QuerySet[Video], name: str, status: str) -> QuerySet[Video]:
        return videos.filter(key_in(videos.filter(VIDEO_STATUSES[status][1]).values("pk")))


def whole_groups() -> QuerySet[Group]:
    """Groups with their members, clips and captions, in three queries for any number."""
    return Group.objects.prefetch_related(
        Prefetch(
            "members",
            Member.objects.select_related("video__clip").defer("video__clip__fingerprint"),
        ),
        Prefetch("captions", Caption.objects.defer("imported_line")),
    )


def filtered_groups(collection: Collection, query: Mapping[str, Any]) -> QuerySet[Group]:
    """The current groups that a query string picks. A bad filter is refused, never ignored."""
    chosen = GroupFilter(query, current_groups(collection).order_by("pk"))
    if not chosen.is_valid():
        faults = [f"{name}: {' '.join(errors)}" for name, errors in chosen.errors.items()]
        raise UserError(f"The filter cannot be used. {' '.join(faults)}")
    return chosen.qs
