"""The YAML at the top of the data card, which Hugging Face `datasets` and the Hub read."""

from collections.abc import Iterator
from typing import Any

from curation.core.languages import primary
from curation.core.release.clip_names import clip_pattern
from curation.core.release.configs import (
    CLIP_COLUMNS,
    DEFAULT,
    GROUPS,
    Config,
    configs_of,
    table_name,
)
from curation.core.release.contents import Contents
from curation.core.release.licences import hub_licence
from curation.core.release.manifest import CLIPS, ReleaseFacts
from curation.core.release.schema import Shape

_CLIPS = Shape("list", item=Shape("video"))


def front_matter(facts: ReleaseFacts, contents: Contents) -> str:
    card: dict[str, Any] = {"pretty_name": facts.name}
    # The clips' licence alone would pass for the captions' too.
    if facts.license:
        stated = [facts.license, *([facts.video_license] if contents.clips else [])]
        licences = list(dict.fromkeys(map(hub_licence, stated)))
        card["license"] = licences if len(licences) > 1 else licences[0]
    if facts.language:
        # The Hub takes only a bare code as a language.
        card["language"] = [primary(facts.language)]
        if facts.language != primary(facts.language):
            card["language_bcp47"] = [facts.language]
    card["task_categories"] = ["video-text-to-text"]
    card["tags"] = ["video", "group-captioning", *(["synthetic"] if facts.generated else [])]
    configs = configs_of(contents)
    if contents.clips:
        # The files of the first one decide which loader reads them all.
        configs.sort(key=lambda config: config.name != GROUPS)
    card["configs"] = [_config(config, contents) for config in configs]
    card["dataset_info"] = [_info(config, contents) for config in configs]
    return "\n".join(["---", *_yaml(card), "---"])


def _config(config: Config, contents: Contents) -> dict[str, Any]:
    entry: dict[str, Any] = {"config_name": config.name}
    # Without it, `datasets` gives the rows that it cached of another folder with the same name.
    entry["description"] = f"Data {contents.digest}"
    if config.name == DEFAULT:
        entry["default"] = True
    paths: dict[str, Any] = {split: part.file for split, part in config.splits.items()}
    if contents.clips:
        clips = [clip_pattern(len(contents.clips))] if config.name == GROUPS else []
        # The loader is chosen by the commonest ending, and a table would win a draw.
        clips *= 2 if len(contents.clips) == 1 else 1
        tables = {split: table_name(config.name, split) for split in config.splits}
        paths = {split: [f"{CLIPS}/{table}", *clips] for split, table in tables.items()}
        entry["metadata_filenames"] = list(tables.values())
        entry["features"] = _info(config, contents)["features"]
    return entry | {"data_files": [{"split": split, "path": path} for split, path in paths.items()]}


def _info(config: Config, contents: Contents) -> dict[str, Any]:
    has_clips = contents.clips and config.name == GROUPS
    fields = config.fields | dict.fromkeys(CLIP_COLUMNS if has_clips else (), _CLIPS)
    return {"config_name": config.name, "features": _features(fields)}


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
