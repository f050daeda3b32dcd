"""A release described in Croissant 1.0, the MLCommons format for data sets."""

from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import Any

from curation.core.card_fields import Author
from curation.core.release.card import GENERATED
from curation.core.release.citation import citation
from curation.core.release.clip_names import clip_pattern
from curation.core.release.contents import Contents
from curation.core.release.group_rows import GROUP_FIELDS
from curation.core.release.licences import licence_address
from curation.core.release.manifest import (
    MANIFEST,
    VIDEO_CAPTIONS,
    ReleaseFacts,
    groups_file,
    split_file,
)
from curation.core.release.responsible_ai import responsible_ai
from curation.core.release.schema import Shape

_TERMS = (
    "citeAs", "column", "equivalentProperty", "extract", "field", "fileObject", "fileProperty",
    "fileSet", "format", "includes", "isLiveDataset", "jsonPath", "key", "md5", "parentField",
    "path", "recordSet", "references", "regex", "repeated", "replace", "samplingRate",
    "separator", "source", "subField", "transform",
)  # fmt: skip
_CONTEXT = {
    "@language": "en",
    "@vocab": "https://schema.org/",
    "sc": "https://schema.org/",
    "cr": "http://mlcommons.org/croissant/",
    "rai": "http://mlcommons.org/croissant/RAI/",
    "prov": "http://www.w3.org/ns/prov#",
    "dct": "http://purl.org/dc/terms/",
    "conformsTo": "dct:conformsTo",
    "data": {"@id": "cr:data", "@type": "@json"},
    "dataType": {"@id": "cr:dataType", "@type": "@vocab"},
    "examples": {"@id": "cr:examples", "@type": "@json"},
    **{term: f"cr:{term}" for term in _TERMS},
}
_ENCODINGS = {
    ".jsonl": "application/jsonlines",
    ".json": "application/json",
    ".npz": "application/x-npz",
    ".csv": "text/csv",
}
_CLIP_FILES = "clip_files"
_TYPES = {"string": "sc:Text", "int64": "sc:Integer", "float64": "sc:Float", "bool": "sc:Boolean"}
# Keys carried over from an imported file have no known meaning, and are left undescribed.
_MEANINGS = {
    "caption": "What the group's videos have in common.",
    "abstractness": "WordNet distance from the caption to the videos' own captions.",
    "groupcap_abstractness": "Abstractness scored again, beside an imported value.",
    "specificity": "The share of unrelated captions that do not entail the caption.",
    "group_id": "Lines with one id are several captions of one group.",
    "source": "Who wrote the caption: imported, crowd, mined or model.",
    "verdict": "accepted by a reviewer; passed, dropped or unjudged by the filter; or unscored.",
    "groupcap_verdict": "The verdict here, on an imported line.",
    "kept_by_reviewer": "Whether a reviewer kept the video against the filter.",
    "edited": "Whether the caption was edited in review.",
    "videos": "The videos that the caption describes, in order.",
    "references": "Similar videos that the caption must not describe.",
    "video_id": "The video's id.",
    "ter_score": "How many of the video's own captions entail the group's caption.",
    "groupcap_ter_score": "The TER score computed again, beside an imported value.",
    "fit": "The estimated probability that the group's caption is true of the video.",
    "groupcap_fit": "The fit computed here, on an imported line.",
    "fit_from": "frames, where a model judged the fit from frames. It is then not calibrated.",
    "groupcap_fit_from": "The same, of the fit computed here on an imported line.",
    "voted_true": "Whether people's votes found the caption true of the video.",
    "ter_premises": "How many of the video's own captions were tested.",
    "similarity": "Cosine similarity to the group's seed.",
    "source_video_id": "The longer video that the clip was cut from.",
    "start": "Where the clip starts in its source video, in seconds.",
    "end": "Where the clip ends in its source video, in seconds.",
    "video_ids": "The videos that the captions describe, in order.",
    "reference_ids": "Similar videos that the captions must not describe.",
    "captions": "The group's captions, or in video_captions the video's own.",
    "clip_duration": "The clip's length in seconds, measured from its file.",
    "caption_sources": "Who wrote each caption: imported, crowd or model.",
    "split": "train, val or test.",
    "url": "Where the video was fetched from.",
}


def croissant(
    facts: ReleaseFacts, contents: Contents, files: Mapping[str, Mapping[str, Any]]
) -> dict[str, Any]:
    description = facts.description or "Groups of videos, captioned with what they have in common."
    record_sets = [
        _record_set(split_file(split), fields) for split, fields in contents.split_fields.items()
    ]
    record_sets += [
        _record_set(groups_file(split), GROUP_FIELDS)
        for split, groups in contents.groups.items()
        if groups
    ]
    record_sets.append(_record_set(VIDEO_CAPTIONS, contents.video_fields))
    distribution = [
        _file_object(name, entry)
        for name, entry in files.items()
        if PurePosixPath(name).suffix in _ENCODINGS
    ]
    if contents.clips:
        distribution.append(_clip_files(facts, len(contents.clips)))
    stated = {
        "url": facts.homepage,
        "creator": [*map(_creator, facts.author_list)],
        "citeAs": citation(facts) or facts.name,
        "license": _licences(facts, contents),
        "inLanguage": facts.language,
        "datePublished": facts.created,
    }
    return {
        "@context": _CONTEXT,
        "@type": "sc:Dataset",
        "conformsTo": "http://mlcommons.org/croissant/1.0",
        "name": facts.name,
        "description": f"{description} {GENERATED}" if facts.generated else description,
        "version": f"{facts.version}.0.0",
        **{key: value for key, value in stated.items() if value},
        **responsible_ai(facts, contents),
        "distribution": distribution,
        "recordSet": [record_set for record_set in record_sets if record_set["field"]],
    }


def _creator(author: Author) -> dict[str, Any]:
    place = {"@type": "sc:Organization", "name": author.affiliation}
    kind, link = (
        ("Organization", "memberOf") if author.is_organisation else ("Person", "affiliation")
    )
    creator = {"@type": f"sc:{kind}", "name": author.name}
    return creator | {link: place} if author.affiliation else creator


def _licences(facts: ReleaseFacts, contents: Contents) -> str | list[str]:
    if not facts.license:
        return ""
    stated = [facts.license, *([facts.video_license] if contents.clips else [])]
    addresses = list(dict.fromkeys(map(licence_address, stated)))
    return addresses if len(addresses) > 1 else addresses[0]


def _clip_files(facts: ReleaseFacts, count: int) -> dict[str, Any]:
    """No record set draws on them, since `mlcroissant` cannot read video files."""
    return {
        "@type": "cr:FileSet",
        "@id": _CLIP_FILES,
        "name": _CLIP_FILES,
        "description": f"{MANIFEST} gives each video's file, and its SHA-256.",
        "encodingFormat": "video/mp4",
        "includes": clip_pattern(count),
        "license": licence_address(facts.video_license),
    }


def _file_object(name: str, entry: Mapping[str, Any]) -> dict[str, Any]:
    return {
        "@type": "cr:FileObject",
        "@id": name,
        "name": name,
        "contentUrl": name,
        "contentSize": f"{entry['bytes']} B",
        "encodingFormat": _ENCODINGS[PurePosixPath(name).suffix],
        "sha256": entry["sha256"],
    }


def _record_set(file: str, shapes: Mapping[str, Shape]) -> dict[str, Any]:
    name = file.removesuffix(".jsonl").replace("/", "_")
    fields = []
    for key, shape in shapes.items():
        source = {"fileObject": {"@id": file}, "extract": {"column": key}}
        if field := _field(name, key, shape, source):
            fields.append(field)
    return {"@type": "cr:RecordSet", "@id": name, "name": name, "field": fields}


def _field(parent: str, key: str, shape: Shape, source: dict[str, Any]) -> dict[str, Any] | None:
    if key not in _MEANINGS:
        return None
    name = f"{parent}/{key}"
    field: dict[str, Any] = {"@type": "cr:Field", "@id": name, "name": name}
    field["description"] = _MEANINGS[key]
    if shape.item is not None:
        field["repeated"], shape = True, shape.item
    if shape.kind in _TYPES:
        return field | {"dataType": _TYPES[shape.kind], "source": source}
    parts = [
        _field(name, part, inner, source | {"transform": {"jsonPath": part}})
        for part, inner in shape.fields.items()
        if inner.kind in _TYPES
    ]
    return field | {"subField": [part for part in parts if part]} if any(parts) else None
