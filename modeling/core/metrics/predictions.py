"""Files of predictions: one caption per line, or rows and records with the groups' ids."""

import csv
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from curation.core.formats.caption_cells import SPECIAL_TOKEN, one_caption
from curation.core.formats.columns import CAPTION, VIDEO_ID, parse_columns
from curation.core.formats.file_kinds import PARQUET, WORKBOOK, file_kind
from curation.core.formats.groups import Group
from curation.core.formats.json_tables import KEY
from curation.core.formats.mapped_table import MappedTable, options, values_of
from curation.core.formats.reading import Reading
from curation.core.formats.records import check_storable
from curation.core.formats.rows import column_name, find_header
from curation.core.formats.text import Faults, lines_of, read_text
from curation.core.formats.text_tables import title_words
from groupcap_common.errors import InputError
from groupcap_common.wording import counted, some_of
from modeling.core.metrics.scoring import MAX_CAPTION_LENGTH

_IDS = ("imageid", "groupid", "id", "group", *VIDEO_ID, "ids", "imageids", "groupids", "videoids")
_PREDICTED = (
    "prediction", "predictions", "pred", "predictedcaption", "predcaption", "generatedcaption",
    "generatedtext", "generated", "hypothesis", "hyp", "output", "response",
)  # fmt: skip
_NAMES = {"video_id": _IDS, "caption": (*_PREDICTED, *CAPTION)}
_ID_WORDS = frozenset({"id", "qid", "uid", "idx", "index", "key", "group"})
# A caption may well start with a bracket, as "[music] a man sings" does.
_JSON_START = re.compile(r'\s*(?:\[\s*["{\]]|\[\s*\[\s*["\d]|\{\s*")')
_SEPARATORS = ("\t", "|||", "|", ",", ";", "::", ":", "=>", "->", "=", " - ", ". ", ") ", " ")
# An id in brackets, before the caption or after it as in sclite's transcripts.
_BRACKETED_IDS = (
    re.compile(r"[\[(](?P<id>[^\s\])]+)[\])]:?\s*(?P<caption>.*)"),
    re.compile(r"(?P<caption>.*)[\[(](?P<id>[^\s\[(]+)[\])]"),
)
# One caption may start or end in these ways, but not all of them.
_NOT_WORDS = {
    "a score": re.compile(r"^\W?-?\d+\.\d+\W? | \W?-?\d+\.\d+[)\]]?$"),
    "a label": re.compile(r"^(?:\w+ )?\w+: "),
}
# A plain word or number, such as "dog" or "2", may be both an id and a part of a sentence.
_MARKED_WORD = re.compile(r"(?<![\w-])(?:\d+(?=['\"]?[,:)\]}])|(?![^\W\d_]+\b|\d+\b)[\w-]+)")
_END_TOKEN = re.compile(r"</s>|<eos>|<end>|\[EOS\]|\bendseq\b", re.IGNORECASE)
# No sentence starts in these ways, whatever the groups' ids are.
_ID_COLUMN = re.compile(
    r"[^\s|]+\s*[\t|]+\s*[^\s|]|[\w./-]*\d[\w./-]*\"?[,;:]\D|\d+[.)] |(?=\S*\d)[^\W\d][\w./-]+ \S"
)
_SUBWORD = re.compile(r"\u2581\w|\u0120[a-z]|\w@@ |\w ##\w")

# A place, an id if there is one, and a caption.
_Entry = tuple[str, Any, Any]


def image_ids(groups: Sequence[Group]) -> list[str]:
    """Each group's `image_id` in COCO files: its `group_id`, or else its position from 0."""
    return [str(n) if group.group_id is None else group.group_id for n, group in enumerate(groups)]


def read_predictions(
    path: Path | str,
    groups: Sequence[Group],
    *,
    columns: Sequence[str] = (),
    reading: Reading | None = None,
) -> list[str]:
    """One prediction for each group, in the groups' order.

    `columns` maps the roles `id` and `caption`. `reading` is told what was decided or removed.
    """
    path, reading, wanted = Path(path), reading or Reading(), image_ids(groups)
    reading.file = path.name
    if not parse_columns(columns).keys() <= _NAMES.keys():
        raise InputError("The columns of predictions have the roles id and caption only.")
    text = None if file_kind(path) in (PARQUET, WORKBOOK) else read_text(path)
    if text is None or columns or _is_table(path, text):
        table = MappedTable(path, _NAMES, ["caption"], columns, reading, text)
        found: Iterable[_Entry] = _from_table(table, groups)
    else:
        found = _from_lines(path, text, wanted, reading)

    faults = Faults(path)
    entries: list[tuple[Any, Any]] = []
    removed: dict[str, None] = {}
    for place, image_id, caption in found:
        if len(entries) > 2 * len(wanted) + 1000:
            raise InputError(
                f"{path.name} has far more predictions than the {len(wanted):,} groups."
            )
        with faults.at(place):
            entries.append((_id(image_id), _caption(caption, removed)))
    faults.raise_if_any()
    if removed:
        reading.note(f"Special tokens were removed before scoring: {some_of(list(removed))}.")
    _refuse_padding(path, [caption for _, caption in entries if caption], groups)
    if any(image_id is not None for image_id, _ in entries):
        return _by_id(path, entries, wanted)
    if len(entries) != len(wanted):
        raise InputError(
            f"{path.name} has {counted(len(entries), 'prediction')}, "
            f"for {counted(len(wanted), 'group')}."
        )
    return [caption for _, caption in entries]


def _refuse_padding(path: Path, captions: Sequence[str], groups: Sequence[Group]) -> None:
    """Whatever the layout, a prediction must be a caption alone, as the references are."""
    ids = set(image_ids(groups))
    references = [group.captions[0] for group in groups if group.captions]
    if (found := _padding(captions, ids)) and found != _padding(references, ids):
        raise InputError(
            f"Each prediction in {path.name} holds {found}, which would be scored as words: "
            f"{captions[0]!r:.60}. Give the caption alone, or an id, a tab and the caption."
        )


def _padding(captions: Sequence[str], ids: set[str]) -> str:
    """What all of these hold besides a sentence, or ""."""
    if len(captions) < 2:
        return ""
    held = [ids.intersection(_MARKED_WORD.findall(caption)) for caption in captions]
    if all(held) and len(set().union(*held)) >= len(captions):
        return "a group's id"
    if len(captions) > 2 and all(c.startswith(f"{n} ") for n, c in enumerate(captions, 1)):
        return "its number"
    return next((name for name, mark in _NOT_WORDS.items() if all(map(mark.search, captions))), "")


def _is_json(path: Path, text: str) -> bool:
    return path.suffix.lower() in (".json", ".jsonl") or bool(_JSON_START.match(text))


def _is_table(path: Path, text: str) -> bool:
    """Whether it is JSON or has a header. In a plain list, the line "text" is a caption."""
    if _is_json(path, text):
        return True
    if path.suffix.lower() in (".csv", ".tsv"):
        return find_header(text, [_NAMES["caption"]]) is not None
    return find_header(text, list(_NAMES.values())) is not None


def _from_lines(path: Path, text: str, wanted: list[str], reading: Reading) -> list[_Entry]:
    count, ids = len(wanted), set(wanted)
    if text.count("\n") > 4 * count + 1000:
        raise InputError(f"{path.name} has far more lines than the {count:,} groups.")
    stripped = (line.strip() for line in lines_of(path, text.removesuffix("\n")))
    lines = [(f"line {n}", line) for n, line in enumerate(stripped, 1)] if text else []
    filled = [(place, line) for place, line in lines if line]
    rows = [(place, line) for place, line in filled if line.strip(",;|")]
    if (entries := _with_ids(path, rows, ids, reading)) is not None:
        return entries
    if len(rows) > 1 and {line for _, line in rows} == ids:
        raise InputError(f"{path.name} holds the groups' ids, and no captions.")
    # Blank lines are spacing if the captions suffice without them, and empty predictions if not.
    if len(filled) != count:
        if len(lines) < count or any(line for _, line in lines[count:]):
            blank = len(lines) - len(filled)
            raise InputError(
                f"{path.name} has {counted(len(filled), 'prediction')}"
                + (f" and {counted(blank, 'blank line')}" if blank else "")
                + f", for {counted(count, 'group')}. Give one caption per line in the groups' "
                "order, with no heading. Reference lines that share a group_id are one group."
            )
        filled = lines[:count]
    is_csv = path.suffix.lower() == ".csv"
    return [(place, None, _unquoted(line) if is_csv else line) for place, line in filled]


def _with_ids(
    path: Path, lines: list[tuple[str, str]], ids: Collection[str], reading: Reading
) -> list[_Entry] | None:
    """The lines' ids and captions, if an id stands at the start of each, or at the end."""
    for pattern in _BRACKETED_IDS:
        marked = [(at, found) for at, line in lines if (found := pattern.fullmatch(line))]
        if len(marked) == len(lines) < 2 * len({m["id"] for _, m in marked if m["id"] in ids}):
            return [(at, found["id"], found["caption"].strip()) for at, found in marked]
    for is_last in (False, True):
        for mark in _SEPARATORS[:5] if is_last else _SEPARATORS:
            entries = []
            for place, line in lines:
                before, sign, after = line.rpartition(mark) if is_last else line.partition(mark)
                image_id, caption = (after, before) if is_last else (before, after)
                entries.append((place, _unquoted(image_id), caption if sign else ""))
            known = {image_id for _, image_id, _ in entries if image_id in ids}
            # "2 dogs run" starts with a number that may be a group's, so more is asked of numbers.
            is_number = mark == " " and all(map(str.isdigit, known))
            if len(known) > (len(entries) - 1 if is_number else len(entries) / 2) and any(
                caption for _, _, caption in entries
            ):
                if entries[0][1] not in ids and len(entries) == len(ids) + 1 == len(known) + 1:
                    reading.skip("line", "taken for a header", entries.pop(0)[0])
                _refuse_more_columns(path, [caption for _, _, caption in entries], mark)
                padding = mark if mark in ",;|" else ""
                return [(at, name, _unquoted(text.rstrip(padding))) for at, name, text in entries]
    if len(lines) > 1 and all(_ID_COLUMN.match(line.lstrip('"')) for _, line in lines[1:]):
        raise InputError(
            f"{path.name} looks like a table with a column of ids, but they are not the groups' "
            f"({some_of(sorted(ids), 3)}). {lines[1][0].capitalize()} reads {lines[1][1]!r:.60}. "
            "Give each group's id, or captions alone in the groups' order."
        )
    _refuse_more_columns(path, [line for _, line in lines], "\t")
    return None


def _refuse_more_columns(path: Path, captions: Sequence[str], mark: str) -> None:
    """A reference or a score beside the prediction must not be scored as part of it."""
    if mark not in ("\t", "|", ",", ";"):
        return
    try:
        rows = [next(csv.reader([caption.rstrip(mark)], delimiter=mark)) for caption in captions]
    except csv.Error:
        return
    # In a sentence, a space follows a comma.
    is_prose = mark in ",;" and any(cell[:1] == " " for row in rows for cell in row[1:])
    if len(rows) > 1 and min(map(len, rows)) > 1 and not is_prose:
        raise InputError(
            f"{path.name} has more columns than an id and a caption. Add a header that names them, "
            "such as id,prediction,reference, or map them by number: --column caption=2."
        )


def _unquoted(cell: str) -> str:
    cell = cell.strip()
    return cell[1:-1].replace('""', '"') if re.fullmatch(r'"(?:[^"]|"")*+"', cell) else cell


def _from_table(table: MappedTable, groups: Sequence[Group]) -> Iterator[_Entry]:
    if table.is_empty:
        return
    reading, ids = table.reading, set(image_ids(groups))
    table.prefer(video_id=_id_column(table, ids))
    texts = [t for t in reading.ignored if any(isinstance(v, str) for v in table.sample(t))]
    if not table.title("caption") and len(reading.ignored) == 1:
        table.prefer(caption=reading.ignored[0])
    elif not table.title("caption") and not table.table.has_header and len(texts) == 1:
        table.prefer(caption=texts[0])
    table.require(["caption"])
    chosen = reading.roles["caption"]
    others = [t for t in texts if t not in chosen and column_name(t) == "caption"]
    if len(chosen) > 1 or (others and "caption" not in table.mapping):
        raise table.ask(
            "Several columns could hold the predictions.",
            ["caption"],
            f"Keep one, or map it as {options({'caption': chosen[0]})} would.",
        )
    if not table.title("video_id") and "video_id" not in table.mapping:
        _doubt_the_order(table, groups)
    # Under one key that is no group's, such as "predictions", lies the whole list.
    is_wrapped = KEY in reading.ignored and len(table.sample(KEY)) == 1
    for place, plan, cells in table:
        row = values_of(plan, cells)
        if "caption" not in row:
            raise InputError(f'{table.path.name}, {place}: There is no "{chosen[0]}".')
        (caption,) = row["caption"]
        if is_wrapped and isinstance(caption, list):
            yield from ((f"entry {n}", None, each) for n, each in enumerate(caption, 1))
        else:
            yield place, row.get("video_id"), caption


def _doubt_the_order(table: MappedTable, groups: Sequence[Group]) -> None:
    """Rows with no id are taken in the groups' order, unless a column says otherwise."""
    for title in table.reading.ignored:
        values = table.sample(title)
        if len(values) < 2:
            continue
        if all(isinstance(value, list) for value in values):
            members = [set(group.video_ids) for group in groups]
            listed = [set(map(str, value)) for value in values]
            if any(a != b and a in members for a, b in zip(listed, members, strict=False)):
                raise InputError(
                    f"{table.path.name} has no ids, and a row's {title!r} are another group's "
                    "videos. Put the rows in the groups' order, or give each its group's id."
                )
        elif len({*map(str, values)}) == len(values) and all(map(_is_name, values)):
            raise table.ask(
                f"{title!r} seems to name each row, but not by the groups' ids "
                f"({some_of(image_ids(groups), 3)}).",
                ["video_id"],
                "Give those ids, or remove it if the rows are in the groups' order.",
            )


def _is_name(value: object) -> bool:
    return isinstance(value, str) and bool(re.fullmatch(r"(?=\S*\d)(?![-+.\d:TZe]+$)\S+", value))


def _id_column(table: MappedTable, ids: Collection[str]) -> str | None:
    """The column whose values are the groups' ids. Failing that, one that is named as an id."""
    columns = table.reading.columns
    named = [title for title in (table.title("video_id"), *map(table.named, _IDS)) if title]
    if KEY in columns and len(set(table.sample(KEY))) == 1 and table.sample(KEY)[0] not in ids:
        named = [title for title in named if title != KEY]
    alike = [t for t in columns if t != KEY and not _ID_WORDS.isdisjoint(title_words(t))]
    for title in dict.fromkeys([*named, *alike, *table.reading.ignored]):
        values = [str(value).strip().removesuffix(".0") for value in table.sample(title)]
        # A count or a rank may happen to run from 0.
        is_sure = title in (*named, *alike) or not table.table.has_header
        is_sure = is_sure or not all(map(str.isdigit, values))
        if values and is_sure and len({v for v in values if v in ids}) > len(values) / 2:
            return title
    return named[0] if named else None


def _by_id(path: Path, entries: list[tuple[str | None, str]], wanted: list[str]) -> list[str]:
    captions: dict[str, str] = {}
    for number, (image_id, caption) in enumerate(entries, 1):
        if image_id is None:
            raise InputError(f'{path.name}: Prediction {number} has no "image_id", but others do.')
        if image_id in captions:
            raise InputError(
                f"{path.name} has two predictions for the id {image_id:.60}. Keep one."
            )
        captions[image_id] = caption
    if len(set(wanted)) < len(wanted):
        raise InputError(
            "Some groups have no group_id, and another group's id equals their position. "
            "Give every group an id, or give one caption per line."
        )
    missing = [image_id for image_id in wanted if image_id not in captions]
    unknown = [image_id[:60] for image_id in sorted(captions.keys() - set(wanted))]
    if missing or unknown:
        raise InputError(
            f"{path.name} does not match the groups."
            + (f" Ids with no prediction: {some_of(missing)}." if missing else "")
            + (' Give "" where you have no caption.' if missing and not unknown else "")
            + (f" Ids of no group: {some_of(unknown)}." if unknown else "")
            + " An id is the group_id or, where groups have none, the position from 0."
            + " Without ids, predictions are taken in the groups' order."
        )
    return [captions[image_id] for image_id in wanted]


def _id(value: object) -> str | None:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, bool) or not isinstance(value, str | int | None):
        raise InputError(f"An id must be text or a whole number, not {value!r:.40}.")
    if value is not None:
        check_storable(str(value))
    return None if value is None else str(value).strip() or None


def _caption(value: object, removed: dict[str, None]) -> str:
    value = one_caption(value)
    if isinstance(value, list):
        raise InputError(f"There are {len(value)} captions for one group. Keep the best one.")
    if not isinstance(value, str):
        raise InputError(f'A caption must be text, not {value!r:.40}. Write "" for an empty one.')
    if len(value) > MAX_CAPTION_LENGTH:
        raise InputError(f"The caption is over the limit of {MAX_CAPTION_LENGTH:,} characters.")
    check_storable(value)
    if pieces := _SUBWORD.search(value):
        raise InputError(
            f"The caption is still in a tokenizer's pieces ({pieces[0]!r}). Decode it to text."
        )
    if tokens := SPECIAL_TOKEN.findall(value):
        removed.update(dict.fromkeys(tokens))
        parts = (SPECIAL_TOKEN.sub(" ", part).split() for part in _END_TOKEN.split(value))
        # A batch is decoded to one length, so words may follow the end of a shorter caption.
        caption, *rest = [*filter(None, parts)] or [[]]
        if rest:
            removed["the words after a caption's end"] = None
        value = " ".join(caption)
    return unicodedata.normalize("NFC", value)
