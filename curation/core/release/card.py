"""The data card. It states what it is given or can count, and says what is not stated."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

from curation.core.languages import language_name
from curation.core.release.contents import Contents
from curation.core.release.front_matter import front_matter
from curation.core.release.manifest import ReleaseFacts

GENERATED = (
    "The videos are a sample that groupcap drew itself, not real footage. "
    "Results on them say nothing about real video."
)
_NOT_STATED = "Not stated."
_WRITERS = {
    "crowd": "written by crowdworkers",
    "imported": "imported from a file",
    "mined": "mined from existing annotations",
    "model": "written by a model",
}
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
_INLINE_MARKUP = re.compile(r"[\\`*\[\]<>|~&$#]|(?<![^\W_])_|_(?![^\W_])")
_BLOCK_MARKUP = re.compile(r"^(\d+(?=[.)](?: |$))|(?=[-+=]))")
_Sizes = Mapping[str, Mapping[str, int | None]]


def data_card(facts: ReleaseFacts, contents: Contents, sizes: _Sizes, has_features: bool) -> str:
    blocks = [
        front_matter(facts, contents),
        *_introduction(facts),
        *_sizes(contents, sizes),
        "## Sources",
        _paragraphs(facts.sources) or _NOT_STATED,
        "## Licence",
        _paragraphs(facts.license) or "Not stated. Ask the publisher before you reuse this data.",
        *_captions(facts, contents),
        *_filter(facts),
        "## Features",
        _features(facts) if has_features else "This release holds no features.",
        *(["## Notes", *map(_paragraphs, facts.notes)] if facts.notes else []),
        *_files(contents, has_features),
    ]
    return "\n\n".join(block for block in blocks if block) + "\n"


def _introduction(facts: ReleaseFacts) -> Iterator[str]:
    yield f"# {_text(facts.name)}"
    if facts.generated:
        yield f"**Generated data.** {GENERATED}"
    yield _paragraphs(facts.description)
    made = f", made on {_text(facts.created)}" if facts.created else ""
    tool = f" groupcap {_text(facts.tool_version)}" if facts.tool_version else " groupcap"
    yield (
        f"Version {facts.version}{made}, written by{tool}. Each caption describes what a group of "
        "videos has in common. The video files are not included."
    )


def _sizes(contents: Contents, sizes: _Sizes) -> Iterator[str]:
    yield "## Sizes"
    rows = [
        [key.replace("_", " ").capitalize()]
        + ["withheld" if size[key] is None else f"{size[key]:,}" for size in sizes.values()]
        for key in sizes["train"]
    ]
    yield _table(["", *sizes], rows)
    yield "Videos counts a video once for each group that it is in."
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


def _captions(facts: ReleaseFacts, contents: Contents) -> Iterator[str]:
    of_groups, of_videos = contents.line_counts.written, contents.video_caption_sources
    yield "## Captions"
    yield f"- Of groups: {_writers(of_groups)}.\n- Of single videos: {_writers(of_videos)}."
    if facts.language:
        yield f"They are in {_text(language_name(facts.language))}."
    if of_groups["model"] or of_videos["model"]:
        yield (
            "**This release holds model-written text.** It is marked `model` under `source` in the "
            "split files, and under `caption_sources` in `video_captions.jsonl`."
        )
    if edited := contents.line_counts.edited.total():
        yield f"Group captions edited in review, marked `edited`: {edited:,}."
    if revised := contents.line_counts.edited["model"]:
        yield (
            f"Of those, written by a model and then edited by a person: {revised:,}. "
            "They stay marked `model`."
        )
    yield "### Instructions to the writers"
    for number, instructions in enumerate(facts.instructions, 1):
        if len(facts.instructions) > 1:
            yield f"Wording {number} of {len(facts.instructions)}:"
        yield "\n".join(f"> {line}".rstrip() for line in _paragraphs(instructions).split("\n"))
    if not facts.instructions:
        yield _NOT_STATED
    yield "### Pay"
    yield _paragraphs(facts.pay) or _NOT_STATED


def _writers(counts: Counter[str]) -> str:
    parts = [f"{counts[source]:,} {how}" for source, how in _WRITERS.items() if counts[source]]
    if unknown := sum(count for source, count in counts.items() if source not in _WRITERS):
        parts.append(f"{unknown:,} whose origin is not stated")
    return "; ".join(parts) or "none"


def _filter(facts: ReleaseFacts) -> Iterator[str]:
    yield "## Filter"
    settings = [
        (name, value if isinstance(value, str) else json.dumps(value, sort_keys=True))
        for name, value in sorted((facts.filter or {}).items())
    ]
    none = _NOT_STATED if facts.filter is None else "No filter was applied here."
    yield _table(["Setting", "Value"], settings) if settings else none
    yield _JUDGES.get((facts.filter or {}).get("judge", ""), "")
    if facts.dropped:
        yield "## Left out"
        dropped = [(reason, f"{count:,}") for reason, count in sorted(facts.dropped.items())]
        yield _table(["Reason", "Count"], dropped)
    yield "## Scores"
    yield (
        "`ter_score` counts a video's own captions that entail the group's caption. "
        "`fit`, where it is given, estimates from those captions the probability that the group's "
        "caption is true of the video. Where `fit_from` is `frames`, a model judged the video's "
        "frames instead, and the value is not calibrated. "
        "`abstractness` is the WordNet distance between the two kinds of caption. "
        "A null score is unknown, not zero. Scores compare only under one signature."
    )
    signatures = [(score, s) for score, each in sorted(facts.signatures.items()) for s in each]
    yield _table(["Score", "Signature"], signatures) if signatures else "No signature is stated."


def _features(facts: ReleaseFacts) -> str:
    stated = facts.features or {}
    parts = [
        "`features.npz` holds one float32 array of (frames, width) for each video id.",
        _FEATURE_KINDS.get(stated.get("kind", ""), "How they were computed is not stated."),
    ]
    for key in ("name", "signature"):
        if stated.get(key):
            parts.append(f"{key.capitalize()}: {_text(stated[key])}.")
    return " ".join(parts)


def _files(contents: Contents, has_features: bool) -> Iterator[str]:
    yield "## Files"
    yield "\n".join(
        [
            "- `train.jsonl`, `val.jsonl`, `test.jsonl`: one line a caption, in the format of "
            "AbstrActs (Takahashi et al. 2024). Lines with one `group_id` describe one group.",
            "- `video_captions.jsonl`: each video's own captions.",
            *(["- `features.npz`: frame features, for `numpy.load`."] if has_features else []),
            "- `coco/`: each split as COCO caption JSON, with a group in place of an image.",
            "- `croissant.json`: the same files described in Croissant.",
            "- `manifest.json`: these facts, and each file's SHA-256.",
        ]
    )
    code = ["from datasets import load_dataset", "", 'groups = load_dataset("path/to/folder")']
    if contents.videos:
        code.append('videos = load_dataset("path/to/folder", "video_captions")')
    yield "\n".join(["```python", *code, "```"])


def _text(value: object) -> str:
    """One line that Markdown shows as it is."""
    line = " ".join(str(value).split())
    return _BLOCK_MARKUP.sub(r"\1\\", _INLINE_MARKUP.sub(r"\\\g<0>", line))


def _paragraphs(text: str) -> str:
    return "\n\n".join(_text(line) for line in text.splitlines() if line.strip())


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [f"| {' | '.join(map(_text, row))} |" for row in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])
