"""What a collection's owner states about it, for the data card and Croissant."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from groupcap_common.errors import UserError
from groupcap_common.options import Option, option, options_of

MAX_LINE_LENGTH = 200
MAX_URL_LENGTH = 500
MAX_TEXT_LENGTH = 20_000

_AFFILIATION = re.compile(r"(\{[^{}]+\}|[^()]+?)\s*\((.+)\)")
# Words that mark an organisation's name even without braces.
_ORGANISATION = re.compile(
    r"\b(cent(er|re)|collaboration|college|consortium|corporation|department|foundation|gmbh|group"
    r"|inc|institute|labs?|laborator(y|ies)|llc|ltd|project|research|team|university)\b",
    re.I,
)
# Control characters other than tabs and line ends, and halves of surrogate pairs.
_NOT_TEXT = re.compile(r"[\x00-\x08\x0e-\x1f\x7f\ud800-\udfff]")


class Author(NamedTuple):
    name: str
    affiliation: str
    is_organisation: bool


def _author(entry: str) -> Author:
    """Braces mark an organisation, as in BibTeX."""
    name, affiliation = match.groups() if (match := _AFFILIATION.fullmatch(entry)) else (entry, "")
    if braced := re.fullmatch(r"\{\s*([^{}]+?)\s*\}", name):
        return Author(braced[1], affiliation, is_organisation=True)
    return Author(name, affiliation, is_organisation=bool(_ORGANISATION.search(name)))


def _line(label: str, help: str, **limits: Any) -> Any:
    return option("", label, help, **{"max_length": MAX_LINE_LENGTH, **limits})


def _text(label: str, help: str) -> Any:
    return option("", label, help, max_length=MAX_TEXT_LENGTH)


@dataclass(kw_only=True)
class CardFields:
    """Each is a column of the collection, and a fact in the manifest. Blank means not stated."""

    description: str = _text("Description", "What the data set is, in a few sentences.")
    authors: str = _text(
        "Authors",
        "One a line, or separated by semicolons. An affiliation may follow in brackets. "
        "Write an organisation in braces, as {Open Eyes}.",
    )
    homepage: str = _line(
        "Homepage", "The data set's web address.", max_length=MAX_URL_LENGTH, flag="--url"
    )
    contact: str = _line("Contact", "Where to send questions and requests for removal.")
    citation: str = _text(
        "Citation", "BibTeX or plain text. Left blank, an entry is made from the authors."
    )
    license: str = _line("Licence of the captions", "Such as cc-by-4.0.")
    video_license: str = _line("Licence of the videos", "Such as cc-by-4.0.")
    share_videos: bool = option(
        False,
        "The videos' licence lets me pass them on",
        "Only then can a release include the clips.",
    )
    sources: str = _text("Sources", "Where the videos came from, and on what terms.")
    annotators: str = _text(
        "Annotators",
        "Who wrote and checked the captions, how they were recruited, and any pay elsewhere.",
    )
    intended_use: str = _text("Intended use", "What the data is for, and what it is not for.")
    limits: str = _text("Limits", "What the data does not cover, and where it may be wrong.")
    biases: str = _text("Biases", "Who or what is over- or under-represented.")
    ethics: str = _text(
        "Ethics and consent",
        "Any ethics review, and the consent of annotators and of people in the videos.",
    )
    personal_data: str = _text(
        "Personal data", "Faces, voices, names or other sensitive matter in videos and captions."
    )
    social_impact: str = _text("Social impact", "The good and the harm that its use could do.")

    @property
    def author_list(self) -> list[Author]:
        # A semicolon inside brackets or braces separates no authors.
        entries = (
            " ".join(entry.split())
            for line in self.authors.splitlines()
            for entry in re.findall(r"(?:\([^()]*\)|\{[^{}]*\}|[^;])+", line)
        )
        return [_author(entry) for entry in entries if entry]

    @property
    def may_share_videos(self) -> bool:
        """Whether the owner has named the videos' licence, and stated that it allows sharing."""
        return self.share_videos and bool(self.video_license)


CARD_FIELDS = tuple(each.name for each in fields(CardFields))
CARD_TEXTS = tuple(one.name for one in options_of(CardFields) if one.kind is str)


def card_values(source: object) -> dict[str, Any]:
    """The fields of anything that has them as attributes, such as a collection."""
    return {name: getattr(source, name) for name in CARD_FIELDS}


def checked_changes(current: CardFields, given: Mapping[str, Any]) -> dict[str, Any]:
    """The given fields as they are stored, with any that must change along with them."""
    declared = {one.name: one for one in options_of(CardFields)}
    changes = {name: _checked(declared[name], value) for name, value in given.items()}
    if changes.get("homepage") and not is_web_address(changes["homepage"]):
        raise UserError("The homepage is a web address, such as https://example.org/my-data.")
    licence = changes.get("video_license", current.video_license)
    if changes.get("share_videos") and not licence:
        raise UserError("Name the videos' licence before you state that it lets you pass them on.")
    if licence != current.video_license:
        # The statement was about the earlier licence.
        changes.setdefault("share_videos", False)
    return changes


def _checked(declared: Option, value: Any) -> Any:
    if not declared.allows(value):
        raise UserError(f"{declared.label} must be {declared.expected}.")
    if declared.kind is not str:
        return value
    if _NOT_TEXT.search(value):
        raise UserError(f"{declared.label}: this holds a control character, or is not UTF-8 text.")
    is_line = declared.max_length < MAX_TEXT_LENGTH
    text = " ".join(value.split()) if is_line else "\n".join(value.strip().splitlines())
    if len(text) > declared.max_length:
        raise UserError(f"{declared.label}: write at most {declared.max_length:,} characters.")
    return text


def is_web_address(text: str) -> bool:
    try:
        parts = urlsplit(text)
    except ValueError:
        return False
    is_plain = not re.search(r"[\s<>\"\\`]", text) and text.isprintable()
    return is_plain and parts.scheme in ("http", "https") and bool(parts.hostname)
