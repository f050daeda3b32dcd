"""The YAML at the top of the data card, which Hugging Face `datasets` and the Hub read."""

from collections.abc import Iterator
from typing import Any

from curation.core.languages import primary
from curation.core.release.contents import Contents
from curation.core.release.manifest import VIDEO_CAPTIONS, ReleaseFacts, split_file
from curation.core.release.schema import Shape

_HUB_SPLITS = {"train": "train", "val": "validation", "test": "test"}
# The Hub refuses a card whose licence is not on its list, so any other is given as "other".
_HUB_LICENSES = frozenset(
    {"apache-2.0", "bsd-2-clause", "bsd-3-clause", "cc0-1.0", "gpl-3.0", "mit", "odbl", "odc-by"}
    | {f"cc-by{terms}-4.0" for terms in ("", "-sa", "-nd", "-nc", "-nc-sa", "-nc-nd")}
)


def front_matter(facts: ReleaseFacts, contents: Contents) -> str:
    card: dict[str, Any] = {"pretty_name": facts.name}
    if licence := "-".join(facts.license.lower().split()):
        card["license"] = licence if licence in _HUB_LICENSES else "other"
    if facts.language:
        # The Hub takes only a bare code as a language.
        card["language"] = [primary(facts.language)]
        if facts.language != primary(facts.language):
            card["language_bcp47"] = [facts.language]
    card["task_categories"] = ["video-text-to-text"]
    card["tags"] = ["video", "group-captioning", *(["synthetic"] if facts.generated else [])]
    # `datasets` fails on a split that has no lines, so only the others are declared.
    files = [
        {"split": _HUB_SPLITS[split], "path": split_file(split)}
        for split, rows in contents.rows.items()
        if rows
    ]
    card["configs"] = [{"config_name": "default", "default": True, "data_files": files}]
    fields = contents.line_fields
    card["dataset_info"] = [{"config_name": "default", "features": _features(fields)}]
    if contents.videos:
        files = [{"split": "videos", "path": VIDEO_CAPTIONS}]
        features = _features(contents.video_fields)
        card["configs"].append({"config_name": "video_captions", "data_files": files})
        card["dataset_info"].append({"config_name": "video_captions", "features": features})
    return "\n".join(["---", *_yaml(card), "---"])


def _features(fields: dict[str, Shape]) -> list[dict[str, Any]]:
    return [{"name": name, **_feature(shape)} for name, shape in fields.items()]


def _feature(shape: Shape) -> dict[str, Any]:
    if shape.item is not None:
        return {"list": _features(shape.item.fields) if shape.item.fields else _feature(shape.item)}
    return {"struct": _features(shape.fields)} if shape.fields else {"dtype": shape.kind}


def _yaml(value: Any) -> Iterator[str]:
    """Write YAML. Every string but our own keys is quoted, so that no name can become YAML."""
    if isinstance(value, list):
        for item in value:
            yield from (f"{'  ' if n else '- '}{line}" for n, line in enumerate(_yaml(item)))
    elif isinstance(value, dict):
        for key, item in value.items():
            if isinstance(item, list | dict):
                yield f"{key}:"
                yield from (f"  {line}" for line in _yaml(item))
            else:
                yield f"{key}: {next(_yaml(item))}"
    elif isinstance(value, bool):
        yield str(value).lower()
    else:
        escaped = (c if c.isprintable() and c not in '"\\' else f"\\U{ord(c):08x}" for c in value)
        yield f'"{"".join(escaped)}"'
