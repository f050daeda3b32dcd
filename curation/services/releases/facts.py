"""What the data card of a collection's release says beyond its files."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from sys import intern
from typing import Any

from django.db.models import Count

from curation.core.audit.checks import AuditGroup, audit_groups
from curation.core.card_fields import card_values
from curation.core.formats.records import VideoRecord
from curation.core.languages import main_other_script, other_script
from curation.core.mining import ANSWER_NOTE, SHARED_POOL_NOTE
from curation.core.release import ReleaseFacts
from curation.core.release.options import ReleaseOptions
from curation.models import Collection, FeatureSet, Group, Source, VideoCaption
from curation.services.collections.language import undefined_scores
from curation.services.releases.lines import ReleaseLines
from groupcap_common.wording import counted, some_of

_State = Group.State
_SCOPE_OF_PAY = "Pay is stated for whole campaigns, with any work that is not in this release."
_IMPORTED_LEAK_NOTE = (
    "These splits came with the imported data. Scores on val and test may lean high."
)


@dataclass(frozen=True)
class CrowdFacts:
    """What the data card says of the crowd, which only a higher layer knows."""

    instructions: list[str] = field(default_factory=list)
    pay: str = ""
    seconds_per_caption: float | None = None
    notes: list[str] = field(default_factory=list)


def release_facts(
    collection: Collection,
    options: ReleaseOptions,
    crowd: CrowdFacts,
    lines: ReleaseLines,
    videos: Iterable[VideoRecord],
    feature_set: FeatureSet | None,
) -> ReleaseFacts:
    is_filtered = lines.any_filtered and not options.unfiltered
    notes = [*_origin_notes(lines), *(_filter_notes(lines) if is_filtered else ())]
    notes += _vote_notes(lines.votes)
    if lines.lost_to_others:
        notes.append(
            "All captions of a group list the same videos. Videos left out of a line because "
            f"another caption of its group had lost them: {lines.lost_to_others:,}."
        )
    if notes and options.withholds(collection.withhold_test):
        notes.append("The counts in the notes above leave out the test split.")
    if options.unfiltered:
        notes.append("The filter was not applied.")
    if options.accepted_only:
        notes.append("A reviewer accepted every caption.")
    if is_mined := Source.MINED in lines.sources:
        notes.append(ANSWER_NOTE)
    is_misnamed = collection.is_english and main_other_script(lines.captions)
    notes += _language_notes(collection, lines.captions)
    notes += _audit_notes(collection, lines, videos, is_mined)
    by_machine = VideoCaption.objects.filter(video__collection=collection).exclude(captioner="")
    if captioners := sorted(set(by_machine.values_list("captioner", flat=True))):
        notes.append(f"Machine captions of single videos were written by {', '.join(captioners)}.")

    thresholds = collection.filter_settings.in_use()
    if not lines.has_references:
        del thresholds["max_fitting_references"]
    described = ("name", "kind", "signature")
    return ReleaseFacts(
        name=collection.name,
        **card_values(collection),
        language="" if is_misnamed else collection.language,
        generated=collection.generated,
        instructions=crowd.instructions,
        pay=crowd.pay and f"{crowd.pay}\n\n{_SCOPE_OF_PAY}",
        filter=thresholds if is_filtered else {},
        signatures={kind: sorted(found) for kind, found in sorted(lines.signatures.items())},
        features={name: getattr(feature_set, name) for name in described} if feature_set else None,
        dropped=dict(sorted(lines.dropped.items())),
        notes=notes + crowd.notes,
        funnel=_funnel(collection, lines, options.withholds(collection.withhold_test)),
        captions_per_worker=sorted(lines.by_writer.values(), reverse=True),
        seconds_per_caption=crowd.seconds_per_caption,
    )


def _funnel(
    collection: Collection, lines: ReleaseLines, withholds: bool
) -> dict[str, dict[str, Any]]:
    waiting = collection.groups.filter(current=True, state=_State.UNCAPTIONED)
    uncaptioned = dict(waiting.values_list("split").annotate(Count("pk")).order_by())
    return {
        split: {
            "groups": lines.captioned_groups[split] + uncaptioned.get(split, 0),
            "captioned_groups": lines.captioned_groups[split],
            "left_out": dict(sorted(lines.left_out[split].items())),
            "dropped_videos": lines.dropped_videos[split],
        }
        for split in lines.splits
        if not (withholds and split == "test")
    }


def _language_notes(collection: Collection, captions: Sequence[str]) -> Iterator[str]:
    for reason in undefined_scores(collection).values():
        yield f"{reason} It was not computed here."
    if collection.is_english and any(map(other_script, captions)):
        yield (
            "Some group captions are in another script than Latin. Their scores are null where "
            "the scorer reads only English."
        )


def _origin_notes(lines: ReleaseLines) -> Iterator[str]:
    total = lines.verdicts.total()
    if lines.published:
        yield (
            f"Imported lines ({lines.published:,} of {total:,}) keep the scores that they were "
            "published with. Scores computed here, if any, are under keys that start with "
            "groupcap_."
        )
    if came_with := sorted(lines.imported_verdicts.items()):
        counts = ", ".join(f"{count:,} {verdict}" for verdict, count in came_with)
        yield f"Imported lines keep the verdicts that they came with: {counts}."
    if lines.model_references:
        yield (
            "Lines of val and test that a model wrote, with no record that a person accepted "
            f"them: {lines.model_references:,}."
        )
    if lines.drafts:
        bias = ""
        if not all(drafter.startswith("chat:") for drafter in lines.drafters):
            bias = (
                "Unless a chat model wrote it, a draft is chosen by entailment from its videos' "
                "own captions, so its fit and TER score flatter it. "
            )
        yield (
            f"groupcap drafted {lines.drafts:,} of the {total:,} lines, and no reviewer has "
            f"accepted or edited {lines.unreviewed_drafts:,} of those. {bias}"
            f"Drafted by: {', '.join(sorted(lines.drafters))}."
        )


def _filter_notes(lines: ReleaseLines) -> Iterator[str]:
    counts = lines.verdicts
    if counts[_State.PASSED]:
        passed = counts[_State.PASSED]
        yield f"The filter judged {passed:,} of the {counts.total():,} lines, and passed them."
    if counts[_State.ACCEPTED]:
        yield (
            f"A reviewer accepted {counted(counts[_State.ACCEPTED], 'line')}, marked accepted. "
            "A reviewer's word stands above the filter's thresholds."
        )
    if counts[_State.UNJUDGED]:
        yield (
            f"The filter could not judge {counted(counts[_State.UNJUDGED], 'line')}, marked "
            "unjudged, since too few of their videos have captions of their own in a language "
            "that it reads. Nobody has checked those."
        )
    if counts[_State.UNSCORED]:
        yield f"Imported lines that the filter was not applied to: {counts[_State.UNSCORED]:,}."
    if lines.unjudged_videos:
        yield (
            "Videos in lines with no captions of their own that the judge reads, so kept with no "
            f"score: {lines.unjudged_videos:,}."
        )
    if lines.from_frames or lines.lost_by_frames:
        yield (
            "A model judged videos with no captions by their frames. Videos in lines with such a "
            f"fit, marked fit_from: {lines.from_frames:,}. Videos that such a fit left out, "
            f"counting captions that were then dropped: {lines.lost_by_frames:,}."
        )
    if lines.kept_by_reviewer:
        yield (
            "Videos that a reviewer kept against the judge or the votes, marked kept_by_reviewer: "
            f"{lines.kept_by_reviewer:,}."
        )


def _vote_notes(votes: Counter[str]) -> Iterator[str]:
    if votes:
        yield (
            f"People's votes settled {counted(votes.total(), 'pair')} of a caption and a video, "
            "and stand above the judge. They overruled it on "
            f"{votes['true'] + votes['false']:,}: {votes['true']:,} that it found false, and "
            f"{votes['false']:,} that it found true. They agreed with it on {votes['agreed']:,}, "
            f"and decided {votes['unjudged']:,} that it could not judge. These counts include "
            "captions that were then left out, and no pair that a reviewer decided. In the lines, "
            "such a video has voted_true."
        )


def _audit_notes(
    collection: Collection, lines: ReleaseLines, videos: Iterable[VideoRecord], is_mined: bool
) -> Iterator[str]:
    """A leak that arose here is refused, so these came with imported data or a shared pool."""
    copies = collection.videos.exclude(copy_of=None).values_list("video_id", "copy_of__video_id")
    sources, stated = {}, {}
    for video in videos:
        stated[video_id := intern(video.video_id)] = video.split and intern(video.split)
        if video.source_video_id:
            sources[video_id] = video.source_video_id
    elsewhere: set[str] = set()

    def groups() -> Iterator[AuditGroup]:
        for group in chain.from_iterable(lines.groups.values()):
            ids = (*group.video_ids, *group.reference_ids)
            elsewhere.update(one for one in ids if stated.get(one, group.split) != group.split)
            yield group

    audit = audit_groups(groups(), sources=sources, copies=dict(copies))
    leaks = {
        "Videos that are in more than one split": audit.shared_videos,
        "Source videos with clips in more than one split": audit.shared_sources,
        "Videos with near-duplicates in another split": audit.shared_copies,
    }
    for what, found in leaks.items():
        if found:
            yield f"{what}: {len(found):,} ({some_of(sorted(leak.id for leak in found), 3)})."
    elsewhere.difference_update(leak.id for leak in audit.shared_videos)
    if elsewhere:
        yield (
            "Videos whose split in video_captions.jsonl is not that of their groups: "
            f"{len(elsewhere):,} ({some_of(sorted(elsewhere), 3)})."
        )
    if any(leaks.values()):
        is_pool = is_mined and audit.shared_videos
        yield SHARED_POOL_NOTE if is_pool else _IMPORTED_LEAK_NOTE
    if open_tests := sum({"test"} < set(one.splits) for one in audit.repeated_sets):
        yield (
            "Test groups that have the same videos as a group of train or val, whose captions "
            f"are in this release: {open_tests:,}."
        )
    repeats = sum(len(one.splits) - len(set(one.splits)) for one in audit.repeated_sets)
    if repeats:
        yield (
            f"Groups that have the same videos as an earlier one of their split: {repeats:,}. "
            "Dropping videos can make groups alike. The audit lists them."
        )
