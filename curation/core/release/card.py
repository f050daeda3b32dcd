"""The data card. It states what it is given or can count, and leaves out what does not apply."""

import json
from collections.abc import Container, Iterator, Mapping

from curation.core.release import markdown as md
from curation.core.release.card_captions import NOT_STATED, caption_blocks
from curation.core.release.card_files import file_blocks
from curation.core.release.citation import citation
from curation.core.release.contents import Contents
from curation.core.release.front_matter import front_matter
from curation.core.release.manifest import FEATURES, ReleaseFacts
from groupcap_common.wording import counted

GENERATED = (
    "The videos are a sample that groupcap drew itself, not real footage. "
    "Results on them say nothing about real video."
)
_FEATURE_KINDS = {
    "video": "They were computed from the videos' frames.",
    "text": "**They were computed from the videos' captions, not from their frames.** "
    "Results on them are not visual results.",
    "imported": "They were imported, so groupcap does not know how they were computed.",
}
_JUDGES = {
    "fit": "The judge was fit: it finds a caption true of a video whose `fit` reaches `min_fit`. "
    "The TER scores decided nothing.",
    "ter": "The judge was TER, as in AbstrActs: it finds a caption true of a video whose "
    "`ter_score` reaches `min_ter`.",
}
_SCORES = {
    "ter_score": "counts a video's own captions that entail the group's caption.",
    "fit": "estimates, from a video's own captions, the probability that the group's caption is "
    "true of the video.",
    "fit_from": "is `frames` where a model judged the video's frames instead. Such a fit is not "
    "calibrated.",
    "abstractness": "is the WordNet distance from the group's caption to the videos' own.",
    "specificity": "is the share of unrelated captions that do not entail the group's caption.",
}
_Sizes = Mapping[str, Mapping[str, int | None]]


def data_card(facts: ReleaseFacts, contents: Contents, sizes: _Sizes, files: Container[str]) -> str:
    blocks = [
        front_matter(facts, contents),
        *_introduction(facts, contents),
        *_sizes(contents, sizes),
        "## Sources",
        md.paragraphs(facts.sources) or NOT_STATED,
        *_licences(facts, contents),
        "## Intended use",
        md.paragraphs(facts.intended_use) or NOT_STATED,
        "## Limits",
        md.paragraphs(facts.limits) or NOT_STATED,
        *_if_stated("### Biases", facts.biases),
        *caption_blocks(facts, contents),
        "## Ethics and consent",
        md.paragraphs(facts.ethics) or NOT_STATED,
        *_if_stated("### Personal data", facts.personal_data),
        *_if_stated("### Social impact", facts.social_impact),
        *_filter(facts),
        *_scores(facts, contents),
        *(["## Features", _features(facts)] if FEATURES in files else []),
        *_if_stated("## Notes", "\n".join(facts.notes)),
        *file_blocks(contents, files),
        "## Citation",
        citation_block(facts),
    ]
    return "\n\n".join(block for block in blocks if block) + "\n"


def citation_block(facts: ReleaseFacts) -> str:
    if not (cited := citation(facts)):
        return NOT_STATED
    return md.code_block(cited, "bibtex" if cited.startswith("@") else "text")


def _if_stated(heading: str, text: str) -> list[str]:
    return [heading, md.paragraphs(text)] if text else []


def _introduction(facts: ReleaseFacts, contents: Contents) -> Iterator[str]:
    yield f"# {md.text(facts.name)}"
    if facts.answers_copy:
        yield "**Do not publish this copy.** It holds the test captions that the release withholds."
    if facts.generated:
        yield f"**Generated data.** {GENERATED}"
    yield md.paragraphs(facts.description)
    made = f", made on {md.text(facts.created)}" if facts.created else ""
    tool = f" groupcap {md.text(facts.tool_version)}" if facts.tool_version else " groupcap"
    yield (
        f"Version {facts.version}{made}, written by{tool}. Each caption describes what a group of "
        f"videos has in common. {_clips(contents)}"
    )
    authors = [f"{name} ({place})" if place else name for name, place, _ in facts.author_list]
    yield md.bullets(
        [
            f"Authors: {md.text('; '.join(authors))}" if authors else "",
            facts.homepage and f"Homepage: {md.link(facts.homepage)}",
            facts.contact and f"Contact: {md.text(facts.contact)}",
        ]
    )


def _clips(contents: Contents) -> str:
    if not contents.clips:
        return "The video files are not included."
    lacking = sum(video.video_id not in contents.clips for video in contents.videos)
    rest = f", and lacks those of {counted(lacking, 'video')}" if lacking else ""
    return f"The release includes {counted(len(contents.clips), 'clip')}{rest}."


def _sizes(contents: Contents, sizes: _Sizes) -> Iterator[str]:
    yield "## Sizes"
    rows = [
        [key.replace("_", " ").capitalize()]
        + ["withheld" if size[key] is None else f"{size[key]:,}" for size in sizes.values()]
        for key in sizes["train"]
    ]
    yield md.table(["", *sizes], rows)
    yield "Videos counts a video once for each group that it is in."
    if any(group.reference_ids for groups in contents.groups.values() for group in groups):
        yield (
            "A group's `references` are similar videos that its caption must not describe. They "
            "are not counted here."
        )
    if contents.test_withheld:
        yield (
            "**The test captions are withheld**, with their scores and their number. "
            "`test.jsonl` has one line a group."
        )
    if contents.hidden_videos:
        yield (
            "Mined test captions come from their clips' own captions, so those are withheld too, "
            "with any features computed from them."
        )


def _licences(facts: ReleaseFacts, contents: Contents) -> Iterator[str]:
    yield "## Licence"
    unstated = "Not stated. Ask the publisher before you reuse this data."
    videos = "Clips" if contents.clips else "Videos, which are not included"
    if facts.license or facts.video_license:
        yield md.bullets(
            [
                f"Captions: {md.text(facts.license) or unstated}",
                f"{videos}: {md.text(facts.video_license) or NOT_STATED}",
            ]
        )
    else:
        yield unstated
    if contents.clips:
        yield "The publisher states that the clips' licence allows passing them on."


def _filter(facts: ReleaseFacts) -> Iterator[str]:
    yield "## Filter"
    settings = [
        (name, value if isinstance(value, str) else json.dumps(value, sort_keys=True))
        for name, value in sorted((facts.filter or {}).items())
    ]
    none = NOT_STATED if facts.filter is None else "No filter was applied here."
    yield md.table(["Setting", "Value"], settings) if settings else none
    yield _JUDGES.get((facts.filter or {}).get("judge", ""), "")
    if facts.dropped:
        yield "## Left out"
        dropped = [(reason, f"{count:,}") for reason, count in sorted(facts.dropped.items())]
        yield md.table(["Reason", "Count"], dropped)


def _scores(facts: ReleaseFacts, contents: Contents) -> Iterator[str]:
    meanings = [
        f"`{score}` {meaning}"
        for score, meaning in _SCORES.items()
        if contents.filled_keys & {score, f"groupcap_{score}"}
    ]
    signatures = [(score, s) for score, each in sorted(facts.signatures.items()) for s in each]
    if meanings or signatures:
        yield "## Scores"
        yield md.bullets(meanings)
        yield "A null score is unknown, not zero. Scores compare only under one signature."
        yield (
            md.table(["Score", "Signature"], signatures)
            if signatures
            else "No signature is stated."
        )


def _features(facts: ReleaseFacts) -> str:
    stated = facts.features or {}
    parts = [
        "`features.npz` holds a float32 array of (frames, width) for each video that has features.",
        _FEATURE_KINDS.get(stated.get("kind", ""), "How they were computed is not stated."),
    ]
    for key in ("name", "signature"):
        if stated.get(key):
            parts.append(f"{key.capitalize()}: {md.text(stated[key])}.")
    return " ".join(parts)
