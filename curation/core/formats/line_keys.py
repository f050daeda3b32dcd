"""Which keys of a groups file the format defines. Any other may hold what should stay private.

Other files use the same names for other things, so a key counts only with its kind of value.
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any

from curation.core.formats.groups import LINE_SOURCES

VERDICTS = ("accepted", "passed", "unjudged", "dropped", "unscored")
_Tests = Mapping[str, Callable[[Any], bool]]


def _is_number(value: Any) -> bool:
    """Or a boolean, or null."""
    return value is None or isinstance(value, int | float)


def _checked_by_the_reader(value: Any) -> bool:
    return True


_OF_LINES: _Tests = {
    **dict.fromkeys(
        ("caption", "abstractness", "videos", "references", "group_id", "split"),
        _checked_by_the_reader,
    ),
    **dict.fromkeys(("edited", "over_abstracted", "specificity_premises"), _is_number),
    **dict.fromkeys(("specificity", "groupcap_abstractness", "groupcap_specificity"), _is_number),
    **dict.fromkeys(("verdict", "groupcap_verdict"), VERDICTS.__contains__),
    "source": LINE_SOURCES.__contains__,
    "signatures": lambda value: isinstance(value, dict) and {*map(type, value.values())} <= {str},
}
_OF_VIDEOS: _Tests = {
    **dict.fromkeys(("video_id", "ter_score"), _checked_by_the_reader),
    **dict.fromkeys(("ter_premises", "groupcap_ter_score", "kept_by_reviewer"), _is_number),
    **dict.fromkeys(("fit", "fits", "groupcap_fit", "voted_true"), _is_number),
    **dict.fromkeys(("fit_from", "groupcap_fit_from"), lambda value: value in (None, "frames")),
    **dict.fromkeys(("similarity", "start", "end", "source_duration"), _is_number),
    "source_video_id": lambda value: isinstance(value, str) or _is_number(value),
    "ter_probabilities": lambda value: isinstance(value, list) and all(map(_is_number, value)),
}


def _others(line: dict[str, Any]) -> Iterator[tuple[dict[str, Any], str]]:
    """Each key that is not defined, with the line or the video that has it."""
    sides = [line[side] for side in ("videos", "references") if isinstance(line.get(side), list)]
    videos = [(entry, _OF_VIDEOS) for side in sides for entry in side if isinstance(entry, dict)]
    for holder, defined in [(line, _OF_LINES), *videos]:
        for key, value in holder.items():
            if key not in defined or not defined[key](value):
                yield holder, key


def other_keys(line: dict[str, Any]) -> set[str]:
    """The keys of a line, and of its videos, that the format does not define."""
    return {key for _, key in _others(line)}


def drop_other_keys(line: dict[str, Any], keep: Collection[str]) -> None:
    for holder, key in list(_others(line)):
        if key not in keep:
            del holder[key]


def verdict_of(line: Mapping[str, Any]) -> Any:
    """The verdict given here, or else the one that the line came with."""
    return line.get("groupcap_verdict", line.get("verdict"))
