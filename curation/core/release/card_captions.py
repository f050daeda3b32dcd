"""The data card's account of the captions: who wrote them, who checked them, and the pay."""

from collections import Counter
from collections.abc import Iterator, Sequence

from curation.core.languages import language_name
from curation.core.release import markdown as md
from curation.core.release.contents import Contents
from curation.core.release.manifest import ReleaseFacts
from groupcap_common.wording import counted

NOT_STATED = "Not stated."
_WRITERS = {
    "crowd": "written by crowdworkers",
    "imported": "imported from a file",
    "mined": "mined from existing annotations",
    "model": "written by a model",
}
_VERDICTS = {
    "accepted": "Accepted by a reviewer",
    "passed": "Passed by the filter",
    "dropped": "Failed by the filter, and released all the same",
}
_NO_VERDICT = "With no verdict of a reviewer or of the filter"


def caption_blocks(facts: ReleaseFacts, contents: Contents) -> Iterator[str]:
    counts, of_videos = contents.line_counts, contents.video_caption_sources
    of_groups, voted = counts.written, counts.voted
    yield "## Captions"
    if facts.language:
        yield f"They are in {md.text(language_name(facts.language))}."
    if contents.test_withheld:
        yield "The accounts of who wrote and who checked them leave out the withheld captions."
    yield from _writers(facts, counts.edited, of_groups, of_videos)
    yield from _checks(counts.verdicts, voted)
    # The withheld captions may be the ones that were written under these instructions.
    if of_groups["crowd"] or (facts.instructions and contents.test_withheld):
        yield from _instructions(facts.instructions)
    if facts.pay or of_groups["crowd"] or of_videos["crowd"] or voted:
        yield "### Pay"
        yield md.paragraphs(facts.pay) or "groupcap holds no record of pay for this work."


def _writers(
    facts: ReleaseFacts, edits: Counter[str], of_groups: Counter[str], of_videos: Counter[str]
) -> Iterator[str]:
    yield "### Who wrote them"
    yield f"- Of groups: {_origins(of_groups)}.\n- Of single videos: {_origins(of_videos)}."
    if counts := facts.captions_per_worker:
        most = f" The most by one of them is {max(counts):,}." if len(counts) > 1 else ""
        yield (
            f"In this collection's campaigns, {counted(len(counts), 'crowdworker')} wrote "
            f"{sum(counts):,} of the group captions.{most}"
        )
    if of_groups["model"] or of_videos["model"]:
        yield (
            "**This release holds model-written text.** It is marked `model` under `source` in the "
            "split files, and under `caption_sources` in `video_captions.jsonl`."
        )
    if facts.annotators:
        yield md.paragraphs(facts.annotators)
    elif of_groups["imported"] or of_videos["imported"]:
        yield "groupcap does not know who wrote the imported captions."
    if edited := edits.total():
        yield f"Group captions edited in review, marked `edited`: {edited:,}."
    if revised := edits["model"]:
        yield (
            f"Of those, written by a model and then edited by a person: {revised:,}. "
            "They stay marked `model`."
        )


def _origins(counts: Counter[str]) -> str:
    parts = [f"{counts[source]:,} {how}" for source, how in _WRITERS.items() if counts[source]]
    if unknown := sum(count for source, count in counts.items() if source not in _WRITERS):
        parts.append(f"{unknown:,} whose origin is not stated")
    return "; ".join(parts) or "none"


def _checks(stated: Counter[str], voted: int) -> Iterator[str]:
    if not stated:
        return
    verdicts = Counter(_VERDICTS.get(verdict, _NO_VERDICT) for verdict in stated.elements())
    yield "### Who checked them"
    if verdicts[_NO_VERDICT] == stated.total():
        yield "No group caption carries a verdict of a reviewer or of the filter."
    else:
        order = [*_VERDICTS.values(), _NO_VERDICT]
        counts = [(words, f"{verdicts[words]:,}") for words in order if verdicts[words]]
        yield md.table(["Group captions", "Count"], counts)
        yield "A reviewer is a person, and the filter is a program."
    if voted:
        yield (
            "Pairs of a caption and a video that carry the result of people's votes, under "
            f"`voted_true`: {voted:,}."
        )


def _instructions(wordings: Sequence[str]) -> Iterator[str]:
    yield "### Instructions to the writers"
    for number, wording in enumerate(wordings, 1):
        if len(wordings) > 1:
            yield f"Wording {number} of {len(wordings)}:"
        yield md.quotation(wording)
    if not wordings:
        yield NOT_STATED
