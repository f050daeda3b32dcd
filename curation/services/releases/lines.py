"""Write the captions of a release as lines of AbstrActs' format."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from django.db.models import Max

from curation.core.audit.checks import AuditGroup
from curation.core.formats.ids import SPLITS, clean_id
from curation.core.formats.line_keys import VERDICTS, drop_other_keys, verdict_of
from curation.core.release.options import ReleaseOptions
from curation.core.scoring.filter import FIT, FilterSettings, VideoScores
from curation.core.scoring.fingerprints import scores_fingerprint, thresholds_fingerprint
from curation.core.scoring.registry import SCORERS, Measurement, Scope, rounded
from curation.models import Caption, CaptionRevision, Collection, Group, Member, Score, Source
from curation.services.groups.derived import held_sets
from curation.services.releases.selection import (
    NOT_SCORED,
    as_imported,
    reason_to_leave_out,
    share_videos,
)
from curation.services.rows import among
from curation.services.scoring import verdicts
from curation.storage import scratch_spool
from groupcap_common.batches import chunks
from groupcap_common.spool import Spool

_GROUPS_PER_READ = 500
_OURS = "groupcap_"
_FILTERED = (Group.State.PASSED, Group.State.UNJUDGED, Group.State.DROPPED)


class _Video(NamedTuple):
    pk: int
    video_id: str
    source_video_id: str
    start: float | None
    end: float | None
    source_duration: float | None
    captions_hash: str
    clip_id: int | None


@dataclass(slots=True)
class _Member:
    pk: int
    position: int
    video: _Video
    is_target: bool
    similarity: float | None


@dataclass
class ReleaseLines:
    splits: dict[str, Spool[dict[str, Any]]] = field(
        default_factory=lambda: {split: scratch_spool() for split in SPLITS}
    )
    # What the data card's notes read of all lines, which spares them reading the lines again.
    captions: list[str] = field(default_factory=list)
    sources: set[str] = field(default_factory=set)
    has_references: bool = False
    groups: dict[str, Spool[AuditGroup]] = field(
        default_factory=lambda: {split: scratch_spool() for split in SPLITS}
    )
    group_pks: set[int] = field(default_factory=set)
    # Why captions were left out, and how many for each reason.
    dropped: Counter[str] = field(default_factory=Counter)
    # The same by split, with each split's captioned groups and the videos that its lines lost.
    left_out: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    captioned_groups: Counter[str] = field(default_factory=Counter)
    dropped_videos: Counter[str] = field(default_factory=Counter)
    signatures: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    # Whether any caption, in the release or not, has been through the filter.
    any_filtered: bool = False
    # Captions that lack scores because what they were scored on has just changed.
    overtaken: int = 0
    # The counts from here on go on the data card, so they leave out withheld captions.
    verdicts: Counter[str] = field(default_factory=Counter)
    published: int = 0
    # The verdicts that unfiltered imported lines came with.
    imported_verdicts: Counter[str] = field(default_factory=Counter)
    unjudged_videos: int = 0
    # Videos in lines whose fit is from frames, and those that such a fit left out.
    from_frames: int = 0
    lost_by_frames: int = 0
    kept_by_reviewer: int = 0
    # Pairs of a caption and a video, by what people's votes did to the judge's verdict.
    votes: Counter[str] = field(default_factory=Counter)
    lost_to_others: int = 0
    # Captions drafted here, and those of them that no reviewer has accepted or edited.
    drafts: int = 0
    unreviewed_drafts: int = 0
    # References in val or test that a model wrote, and nobody is known to have accepted.
    model_references: int = 0
    drafters: set[str] = field(default_factory=set)
    # Captions by their crowdworker's pseudonym.
    by_writer: Counter[str] = field(default_factory=Counter)


def gather_lines(collection: Collection, options: ReleaseOptions, held: set[int]) -> ReleaseLines:
    """Groups come in the order that they were made, so an imported file keeps its own.

    Call it within a snapshot. `held` are the videos with reported content.
    """
    gathered = ReleaseLines()
    settings = None if options.unfiltered else collection.filter_settings
    captioned = collection.groups.exclude(state=Group.State.UNCAPTIONED).order_by("pk")
    videos, reported = _videos_of(collection), held_sets(collection)
    keys: dict[str, Counter[str]] = defaultdict(Counter)
    for pks in chunks(captioned.values_list("pk", flat=True), _GROUPS_PER_READ):
        members, captions = _members_of(pks, videos), defaultdict(list)
        rows = Caption.objects.filter(group__in=among(pks)).defer("created_at")
        some: list[Caption] = list(rows.annotate(as_imported=as_imported(collection)))
        _bring_up_to_date(collection, some, members)
        other_scores = verdicts.other_scores(some)
        # Workers' captions go by their text, so that the order of arrival leaves no trace.
        for caption in sorted(some, key=lambda c: "" if c.imported_line else c.text):
            captions[caption.group_id].append(caption)
        released = []
        for group in Group.objects.filter(pk__in=among(pks)).order_by("pk"):
            own = members[group.pk]
            group.held = group.set_key in reported or any(m.video.pk in held for m in own)
            going = [c for c in captions[group.pk] if _goes_in(gathered, c, group, options)]
            gathered.captioned_groups[group.split] += 1
            key = group.release_key or group.key
            # Two imported files may use one id for different groups, released or not.
            keys[group.split][key] += 1
            for number, part in enumerate(share_videos(going, group.size, settings), 1):
                repeat = keys[group.split][key]
                group_id = (
                    key
                    + (f"~{repeat}" if repeat > 1 else "")
                    + (f".{number}" if number > 1 else "")
                )
                for caption in part.captions:
                    line = _line(caption, own, part.dropped, options, other_scores, settings)
                    if str(line.get("group_id")) != group_id:
                        line["group_id"] = group_id
                    line.setdefault("source", caption.source)
                    _add_line(gathered, line, group.split)
                    if not (group.split == "test" and options.withholds(collection.withhold_test)):
                        _count(gathered, caption, line, part.dropped, group.split)
                gathered.groups[group.split].append(_audit_group(line, group.split))
                gathered.group_pks.add(group.pk)
            released += going
            if settings and not (
                group.split == "test" and options.withholds(collection.withhold_test)
            ):
                for caption in captions[group.pk]:
                    if group.current and caption.state in _FILTERED:
                        gathered.votes.update(_what_votes_did(caption, settings))
                        gathered.lost_by_frames += _lost_by_frames(caption, settings)
        for kind, signature in _signatures([c for c in released if c.video_scores]):
            gathered.signatures[kind].add(signature)
        # Also of captions that are left out, since the judge may be why.
        for score in verdicts.frame_scores(collection, [c for c in some if c.from_frames]).values():
            gathered.signatures[score.kind].add(score.signature)
    return gathered


def _add_line(gathered: ReleaseLines, line: dict[str, Any], split: str) -> None:
    gathered.splits[split].append(line)
    if line.get("caption"):
        gathered.captions.append(line["caption"])
    gathered.sources.add(str(line["source"]))
    gathered.has_references |= bool(line.get("references"))


def _audit_group(line: dict[str, Any], split: str) -> AuditGroup:
    videos, references = (
        [clean_id(video["video_id"]) for video in line.get(side) or ()]
        for side in ("videos", "references")
    )
    return AuditGroup(line["group_id"], split, videos, references)


def _bring_up_to_date(
    collection: Collection, captions: Sequence[Caption], members: dict[int, list[_Member]]
) -> None:
    """In memory: forget scores of what has changed since, and apply the thresholds in force."""
    scorers, settings = verdicts.chosen_scorers(collection), collection.filter_settings
    in_force, stale = thresholds_fingerprint(settings), []
    for caption in captions:
        if caption.video_scores:
            premises = verdicts.judged_inputs(collection, members[caption.group_id])
            stored = caption.fingerprint or {}
            if stored.get("scores") != scores_fingerprint(scorers, caption.revision, premises):
                caption.video_scores = []
            elif stored.get("thresholds") == in_force:
                continue
            stale.append(caption)
    verdicts.judge(stale, settings)


def _goes_in(gathered: ReleaseLines, caption: Any, group: Group, options: ReleaseOptions) -> bool:
    reason = reason_to_leave_out(caption, group, options, is_as_imported=caption.as_imported)
    if reason:
        gathered.dropped[reason] += 1
        gathered.left_out[group.split][reason] += 1
    was_scored = caption.fingerprint is not None
    gathered.overtaken += was_scored and not caption.video_scores and reason in ("", NOT_SCORED)
    gathered.any_filtered |= bool(caption.video_scores)
    return not reason


def _count(
    gathered: ReleaseLines, caption: Caption, line: dict[str, Any], dropped: set[int], split: str
) -> None:
    gathered.verdicts[caption.state] += 1
    gathered.dropped_videos[split] += len(dropped)
    if caption.writer:
        gathered.by_writer[caption.writer] += 1
    gathered.published += bool(caption.imported_line and caption.revision == 1)
    gathered.lost_to_others += len(dropped.difference(caption.dropped))
    if caption.video_scores:
        for place, (ter, *_) in enumerate(caption.video_scores):
            if place not in dropped:
                gathered.from_frames += place in caption.from_frames
                gathered.unjudged_videos += ter is None and place not in caption.from_frames
        gathered.kept_by_reviewer += sum("kept_by_reviewer" in video for video in line["videos"])
    verdict = verdict_of(line)
    if caption.imported_line and caption.state == Group.State.UNSCORED and verdict in VERDICTS:
        gathered.imported_verdicts[verdict] += 1
    if caption.source == Source.MODEL and split != "train" and not caption.captioner:
        gathered.model_references += verdict != Group.State.ACCEPTED
    if caption.captioner:
        gathered.drafters.add(caption.captioner)
        gathered.drafts += 1
        seen = caption.review == Caption.Review.ACCEPTED or caption.revision > 1
        gathered.unreviewed_drafts += not seen


def _judges_word(caption: Caption, position: int, settings: FilterSettings) -> bool | None:
    """Whether the judge finds a scored caption true of the member. None where it cannot tell."""
    size, score = len(caption.video_scores), caption.judged_by(settings.judge)[position]
    threshold = settings.threshold if position < size else settings.reference_threshold
    return None if score is None else score >= threshold


def _what_votes_did(caption: Caption, settings: FilterSettings) -> Iterator[str]:
    for position, voted in caption.voted.items():
        if position not in caption.overrides:
            judged = _judges_word(caption, int(position), settings)
            if judged is None:
                yield "unjudged"
            else:
                yield "agreed" if voted == judged else "true" if voted else "false"


def _lost_by_frames(caption: Caption, settings: FilterSettings) -> int:
    looked_at = set(caption.from_frames if settings.judge == FIT else ())
    return sum(caption.dropped_by(place) == "filter" for place in looked_at & {*caption.dropped})


def _videos_of(collection: Collection) -> dict[int, _Video]:
    rows = collection.videos.values_list(*_Video._fields)
    return {row[0]: _Video._make(row) for row in rows.iterator()}


def _members_of(group_pks: list[int], videos: dict[int, _Video]) -> dict[int, list[_Member]]:
    members = defaultdict(list)
    rows = Member.objects.filter(group__in=among(group_pks)).order_by("group", "position")
    target = Member.Role.TARGET.value
    for pk, position, group, video, role, similarity in rows.values_list(
        "pk", "position", "group", "video__pk", "role", "similarity"
    ):
        members[group].append(_Member(pk, position, videos[video], role == target, similarity))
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
    scores = Score.objects.filter(revision__in=among(in_force), kind__in=list(SCORERS))
    if without_fit := [caption.pk for caption in captions if not caption.fits]:
        scores = scores.exclude(kind=FIT, revision__caption__in=among(without_fit))
    found = list(scores.values_list("kind", "signature").distinct())
    if len(dict(found)) == len(found):
        return found
    # A kind has two signatures, so one of them may have been replaced everywhere.
    latest = scores.values("revision", "member", "kind").annotate(last=Max("pk")).values("last")
    return list(Score.objects.filter(pk__in=latest).values_list("kind", "signature").distinct())


def _line(
    caption: Caption,
    members: list[_Member],
    dropped: set[int],
    options: ReleaseOptions,
    other_scores: dict[verdicts.ScoreKey, Score],
    settings: FilterSettings | None,
) -> dict[str, Any]:
    """An imported line keeps its own scores, and ours go under keys that start with groupcap_."""
    targets = [member for member in members if member.is_target]
    scores = caption.scores or [VideoScores()] * len(targets)
    kept = [(m, scores[place]) for place, m in enumerate(targets) if place not in dropped]
    counts = caption.reference_ter or [None] * (len(members) - len(targets))
    references = list(zip(members[len(targets) :], map(VideoScores, counts), strict=True))
    abstractness = Measurement.pooled([Measurement(s.abstractness, s.weight) for _, s in kept])
    ours = {
        "abstractness": rounded(abstractness.value),
        "specificity": rounded(caption.specificity),
        "verdict": caption.state.value,
    }
    imported = json.loads(caption.imported_line) if caption.imported_line else {}
    drop_other_keys(imported, options.keep_keys)

    if caption.revision == 1 and imported.get("videos"):
        line, prefix = imported, _OURS
        listed = _published_videos(line["videos"], kept, bool(caption.video_scores))
        line["videos"] = [entry for _, entry in listed]
        if isinstance(line.get("references"), list):
            against = _published_videos(line["references"], references, bool(caption.video_scores))
            line["references"] = [entry for _, entry in against]
            listed += against
        if caption.video_scores:
            line = {key: value for key, value in line.items() if not key.startswith(_OURS)}
        if caption.state != Group.State.UNSCORED:
            line |= {_OURS + key: value for key, value in ours.items() if value is not None}
    else:
        prefix = ""
        listed = [(m, _video(m, ter_score=s.ter, ter_premises=s.premises)) for m, s in kept]
        line = {"caption": caption.text, "abstractness": None, "videos": [e for _, e in listed]}
        line |= ours
        if references:
            against = [(member, _video(member, ter_score=s.ter)) for member, s in references]
            line["references"] = [entry for _, entry in against]
            listed += against
        if caption.revision > 1:
            line["edited"] = True
            carried = ("group_id", "split", "source", *options.keep_keys)
            line |= {k: v for k, v in imported.items() if k in carried and k not in line}

    if caption.video_scores:
        for member, entry in listed:
            _add_judgement(entry, caption, member, settings, prefix)
    if other_scores:
        _add_other_scores(line, listed, caption, other_scores, prefix)
    return line


def _add_judgement(
    entry: dict[str, Any],
    caption: Caption,
    member: _Member,
    settings: FilterSettings | None,
    prefix: str,
) -> None:
    """Add the video's fit where it is known, and what people said of it."""
    entry.pop(_OURS + FIT, None)
    entry.pop(_OURS + "fit_from", None)
    if (fit := caption.fit_at(member.position)) is not None:
        entry[prefix + FIT] = fit
    if member.position in caption.from_frames:
        entry[prefix + "fit_from"] = "frames"
    if settings is None:
        return
    for key in ("kept_by_reviewer", "voted_true"):
        entry.pop(key, None)
    word = voted = caption.voted.get(str(member.position))
    if voted is None:
        word = _judges_word(caption, member.position, settings)
    else:
        entry["voted_true"] = voted
    if member.is_target and word is False:
        entry["kept_by_reviewer"] = True


def _add_other_scores(
    line: dict[str, Any],
    listed: list[tuple[_Member, dict[str, Any]]],
    caption: Caption,
    scores: dict[verdicts.ScoreKey, Score],
    prefix: str,
) -> None:
    for name, scorer in SCORERS.items():
        found = [
            (holder, Measurement(score.value, score.premises, score.detail))
            for member, holder in [(None, line), *((m.pk, entry) for m, entry in listed)]
            if (score := scores.get((caption.pk, member, name)))
        ]
        if found and scorer.scope is Scope.TARGETS:
            found = [(line, Measurement.pooled([measurement for _, measurement in found]))]
        for holder, measurement in found:
            holder.update({prefix + key: value for key, value in scorer.keys(measurement).items()})


def _video(member: _Member, **scores: int | None) -> dict[str, Any]:
    video = member.video
    entry: dict[str, Any] = {"video_id": video.video_id, **scores}
    if member.similarity is not None:
        entry["similarity"] = rounded(member.similarity)
    if video.source_video_id:
        entry["source_video_id"] = video.source_video_id
    if video.start is not None:
        entry["start"], entry["end"] = video.start, video.end
    if video.source_duration:
        entry["source_duration"] = video.source_duration
    return entry


def _published_videos(
    entries: list[Any], kept: list[tuple[_Member, VideoScores]], is_scored: bool
) -> list[tuple[_Member, dict[str, Any]]]:
    """The imported entries of the videos that stay, with our score beside the published one."""
    unplaced, placed = list(kept), []
    for entry in entries:
        entry = entry if isinstance(entry, dict) else {"video_id": entry}
        video_id = clean_id(entry["video_id"])
        match = next((pair for pair in unplaced if pair[0].video.video_id == video_id), None)
        if match is not None:
            unplaced.remove(match)
            placed.append((*match, entry))
    placed += [(member, ours, _video(member, ter_score=None)) for member, ours in unplaced]
    for _, ours, entry in placed if is_scored else ():
        entry.pop("groupcap_ter_score", None)
        if ours.ter is not None:
            entry["groupcap_ter_score"] = ours.ter
    return [(member, entry) for member, _, entry in placed]
