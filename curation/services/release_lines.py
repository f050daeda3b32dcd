"""Choose the captions of a release, and write each as a line of AbstrActs' format."""

import json
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any

from django.db.models import Count, Max, Q

from curation.core.filtering import VideoScores, mean_abstractness
from curation.core.formats.ids import SPLITS, clean_id
from curation.core.garbage import collector_paused
from curation.core.scoring.specificity import DEFAULT_MIN_SPECIFICITY
from curation.models import Caption, CaptionRevision, Collection, Group, Member, Score
from curation.services._rows import among, chunks, content_hash
from jobs.progress import Progress, silent

__all__ = ["Forecast", "ReleaseLines", "forecast_lines", "gather_lines"]

_GROUPS_A_READ = 500
_UNSCORED = "not scored yet"


@dataclass(slots=True)
class _Member:
    video_id: str
    origin: dict[str, Any]
    is_target: bool
    similarity: float | None


@dataclass
class ReleaseLines:
    splits: dict[str, list[dict[str, Any]]] = field(default_factory=lambda: {s: [] for s in SPLITS})
    # Why captions were left out, and how many for each reason.
    dropped: Counter[str] = field(default_factory=Counter)
    signatures: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    # These counts go on the data card, so they leave out withheld captions.
    shown: int = 0
    published: int = 0
    filtered: int = 0
    unjudged_videos: int = 0
    # Captions drafted here, and those of them that no reviewer has accepted or edited.
    drafts: int = 0
    unreviewed_drafts: int = 0
    drafters: set[str] = field(default_factory=set)


@dataclass
class Forecast:
    """What a release would hold, in numbers of captions."""

    captions: dict[str, int] = field(default_factory=lambda: dict.fromkeys(SPLITS, 0))
    left_out: dict[str, int] = field(default_factory=Counter)
    # They are scored first, and go in if they pass the filter.
    to_score: int = 0
    # Of those that go in with no reviewer's word.
    vague: int = 0


def forecast_lines(collection: Collection, *, unfiltered: bool, accepted_only: bool) -> Forecast:
    """By the rule of `gather_lines`, in one query."""
    forecast = Forecast()
    unreviewed, vague = Q(review=Caption.Review.PENDING), Q(specificity__lt=DEFAULT_MIN_SPECIFICITY)
    kinds = (
        Caption.objects.filter(group__collection=collection)
        .annotate(as_imported=Q(revision=1) & ~Q(imported_line=""))
        .values_list("group__split", "group__held", "as_imported", "review", "verdict", "reason")
        .annotate(count=Count("pk"), vague=Count("pk", filter=unreviewed & vague))
        .order_by()
    )
    for split, held, published, review, verdict, why, count, vague_count in kinds:
        caption = Caption(review=review, verdict=verdict, reason=why)
        reason = _reason_to_leave_out(caption, held, published, unfiltered, accepted_only)
        if reason == _UNSCORED:
            forecast.to_score += count
        elif reason:
            forecast.left_out[reason] += count
        else:
            forecast.captions[split] += count
            forecast.vague += vague_count
    forecast.left_out = dict(sorted(forecast.left_out.items()))
    return forecast


@collector_paused()
def gather_lines(
    collection: Collection,
    *,
    unfiltered: bool,
    accepted_only: bool,
    withhold_test: bool = False,
    progress: Progress = silent,
) -> ReleaseLines:
    """Groups come in the order that they were made, so an imported file keeps its own."""
    gathered = ReleaseLines()
    captioned = collection.groups.exclude(state=Group.State.UNCAPTIONED)
    groups = list(captioned.order_by("pk").values_list("pk", "key", "split", "held"))
    videos = _videos_of(collection)
    keys: Counter[tuple[str, str]] = Counter()
    for number, some in enumerate(chunks(groups, _GROUPS_A_READ)):
        progress("Gathering captions", number * _GROUPS_A_READ, len(groups))
        pks = [pk for pk, *_ in some]
        members, captions = _members_of(pks, videos), defaultdict(list)
        for caption in Caption.objects.filter(group__in=among(pks)).defer("created_at"):
            captions[caption.group_id].append(caption)
        scored = []
        for pk, key, split, held in some:
            withheld = withhold_test and split == "test"
            if withheld and _is_keyed_by_captions(captions[pk]):
                key = content_hash([member.video_id for member in members[pk]])[:12]
            # Two imported files may use one id for different groups.
            keys[split, key] += 1
            if (repeat := keys[split, key]) > 1:
                key = f"{key}~{repeat}"
            # Workers' captions go by their text, so that the order of arrival leaves no trace.
            for caption in sorted(captions[pk], key=lambda c: "" if c.imported_line else c.text):
                published = bool(caption.imported_line and caption.revision == 1)
                if reason := _reason_to_leave_out(
                    caption, held, published, unfiltered, accepted_only
                ):
                    gathered.dropped[reason] += 1
                    continue
                line = _line(caption, key, members[pk], unfiltered)
                gathered.splits[split].append(line)
                if caption.video_scores:
                    scored.append(caption)
                if caption.captioner and not withheld:
                    gathered.drafters.add(caption.captioner)
                    gathered.drafts += 1
                    seen = caption.review == Caption.Review.ACCEPTED or caption.revision > 1
                    gathered.unreviewed_drafts += not seen
                if not withheld:
                    gathered.shown += 1
                    gathered.published += published
                    gathered.filtered += bool(caption.video_scores)
                    gathered.unjudged_videos += [own[1] for own in caption.video_scores].count(0)
        for kind, signature in _signatures(scored):
            gathered.signatures[kind].add(signature)
    return gathered


def _videos_of(collection: Collection) -> dict[int, tuple[str, dict[str, Any]]]:
    """Each video's id, and what a line says of where it was cut from."""
    videos = {}
    for pk, video_id, source, start, end, duration in collection.videos.values_list(
        "pk", "video_id", "source_video_id", "start", "end", "source_duration"
    ):
        origin: dict[str, Any] = {"source_video_id": source} if source else {}
        if start is not None:
            origin["start"], origin["end"] = start, end
        if duration:
            origin["source_duration"] = duration
        videos[pk] = video_id, origin
    return videos


def _members_of(
    group_pks: list[int], videos: dict[int, tuple[str, dict[str, Any]]]
) -> dict[int, list[_Member]]:
    members = defaultdict(list)
    rows = Member.objects.filter(group__in=among(group_pks)).order_by("group", "position")
    target = Member.Role.TARGET.value
    for group, video, role, similarity in rows.values_list(
        "group", "video__pk", "role", "similarity"
    ):
        video_id, origin = videos[video]
        members[group].append(_Member(video_id, origin, role == target, similarity))
    return members


def _signatures(captions: list[Caption]) -> list[tuple[str, str]]:
    """The kinds and signatures of the scores in force."""
    numbers = {caption.pk: caption.revision for caption in captions}
    revisions = CaptionRevision.objects.filter(caption__in=among(numbers))
    in_force = [
        pk
        for pk, caption, number in revisions.values_list("pk", "caption", "number")
        if number == numbers[caption]
    ]
    scores = Score.objects.filter(revision__in=among(in_force))
    found = list(scores.values_list("kind", "signature").distinct())
    if len(dict(found)) == len(found):
        return found
    # A kind has two signatures, so one of them may have been replaced everywhere.
    latest = scores.values("revision", "member", "kind").annotate(last=Max("pk")).values("last")
    return list(Score.objects.filter(pk__in=latest).values_list("kind", "signature").distinct())


def _is_keyed_by_captions(captions: list[Caption]) -> bool:
    """A group imported with no id got a hash of its captions, which would confirm a guess."""
    imported = [json.loads(caption.imported_line) for caption in captions if caption.imported_line]
    return bool(imported) and imported[0].get("group_id") is None


def _reason_to_leave_out(
    caption: Caption, held: bool, published: bool, unfiltered: bool, accepted_only: bool
) -> str:
    state = caption.state
    if held:
        return "reported content"
    if state == Group.State.ACCEPTED:
        return ""
    if state == Group.State.REJECTED:
        return "rejected by a reviewer"
    if state == Group.State.SENT_BACK:
        return "sent back by a reviewer"
    if state == Group.State.DROPPED and not unfiltered:
        return f"filter: {caption.reason.partition(':')[0]}"
    if accepted_only:
        return "not reviewed"
    if state == Group.State.UNSCORED and not unfiltered and not published:
        return _UNSCORED
    return ""


def _rounded(value: float | None) -> float | None:
    return None if value is None else round(value, 4)


def _line(caption: Caption, key: str, members: list[_Member], unfiltered: bool) -> dict[str, Any]:
    targets = [member for member in members if member.is_target]
    scores = caption.scores or [VideoScores()] * len(targets)
    dropped, abstractness = caption.dropped, caption.abstractness
    if unfiltered and caption.review != Caption.Review.ACCEPTED:
        dropped = [int(place) for place, kept in caption.overrides.items() if not kept]
        abstractness = mean_abstractness([s for p, s in enumerate(scores) if p not in dropped])
    kept = [(m, scores[place]) for place, m in enumerate(targets) if place not in dropped]

    references = members[len(targets) :]
    against = dict(zip((m.video_id for m in references), caption.reference_ter, strict=False))

    line = caption.published
    if line is not None and line.get("videos"):
        line["videos"] = _published_videos(line["videos"], kept)
        if isinstance(line.get("references"), list):
            line["references"] = [_published_reference(one, against) for one in line["references"]]
        if abstractness is not None:
            line["groupcap_abstractness"] = _rounded(abstractness)
        if caption.specificity is not None:
            line["groupcap_specificity"] = _rounded(caption.specificity)
    else:
        line = {
            "caption": caption.text,
            "abstractness": _rounded(abstractness),
            "videos": [
                _video(member, ter_score=video.ter, ter_premises=video.premises)
                for member, video in kept
            ],
            "specificity": _rounded(caption.specificity),
        }
        if references:
            line["references"] = [
                _video(member, ter_score=against.get(member.video_id)) for member in references
            ]
        if caption.revision > 1:
            line["edited"] = True
            line = line | _unknown_keys(caption.imported_line, line)
    if str(line.get("group_id")) != key:
        line["group_id"] = key
    line.setdefault("source", caption.source)
    return line


def _unknown_keys(imported_line: str, line: dict[str, Any]) -> dict[str, Any]:
    """What an edited caption's first line carried besides its text and scores."""
    imported = json.loads(imported_line) if imported_line else {}
    return {k: v for k, v in imported.items() if k not in line and not k.startswith("groupcap_")}


def _video(member: _Member, **scores: int | None) -> dict[str, Any]:
    entry: dict[str, Any] = {"video_id": member.video_id, **scores}
    if member.similarity is not None:
        entry["similarity"] = _rounded(member.similarity)
    entry.update(member.origin)
    return entry


def _published_videos(entries: list[Any], kept: list[tuple[_Member, VideoScores]]) -> list[Any]:
    """The imported entries of the videos that stay, with our score beside the published one."""
    unplaced = list(kept)
    videos = []
    for entry in entries:
        entry = entry if isinstance(entry, dict) else {"video_id": entry}
        video_id = clean_id(entry["video_id"])
        match = next((pair for pair in unplaced if pair[0].video_id == video_id), None)
        if match is not None:
            unplaced.remove(match)
            videos.append(entry | _our_ter(match[1]))
    return videos + [_video(member, ter_score=None) | _our_ter(ours) for member, ours in unplaced]


def _published_reference(entry: Any, ter: dict[str, int | None]) -> dict[str, Any]:
    entry = entry if isinstance(entry, dict) else {"video_id": entry}
    return entry | _our_ter(VideoScores(ter.get(clean_id(entry["video_id"]))))


def _our_ter(scores: VideoScores) -> dict[str, int]:
    return {} if scores.ter is None else {"groupcap_ter_score": scores.ter}
