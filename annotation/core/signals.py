"""What a worker's page records, and the flags that it raises for a person to read.

The page's figures can be forged and have innocent causes, such as dictation. No flag decides pay.
"""

import json
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from curation.core.languages import length_in_words, other_script, units
from groupcap_common.errors import InputError
from groupcap_common.wording import counted

DISCLOSURE = (
    "To check quality, this page records how long you take, how much of each video you play, "
    "how many keys you press (not which), how much text you paste, and how often and how long "
    "you leave the page. If it gives you a hint, it keeps the draft that the hint was about. "
    "We also compare your answers with each other, with other people's and with known ones. "
    "A person reads these records; no program decides your pay."
)

_MAX_JSON_LENGTH = 10_000
_MAX_CLIPS = 200
_MAX_NUMBER = 10**7
_COUNTS = ("keystrokes", "pasted_characters", "times_away")
_TIMES = ("seconds", "seconds_away")

_MIN_SECONDS = 4
_MAX_CHARACTERS_PER_SECOND = 12
_MIN_SHARE_PLAYED = 0.25
_LONG_ABSENCE = 30
_MANY_ABSENCES = 3
# Short captions such as "a man is playing a guitar" recur honestly, since groups overlap.
_OWN_REPEATS_OF_A_SHORT_ANSWER = 3
_WORDS_UNLIKELY_TO_RECUR = 10
_CHATBOT = re.compile(
    r"\bas an ai\b|\blanguage model\b|\bi (?:cannot|can.t|am unable to) (?:view|watch|access)\b"
    r"|^(?:sure|certainly|of course)[,!]"
    r"|\bhere(?:.s| is) (?:a|the|one) (?:\w+ )?(?:caption|sentence)"
    r"|\b(?:common|shared|unifying|overarching) (?:theme|thread)\b|\bshowcas(?:e|es|ing)\b"
    r"|\bindividuals (?:\w+ )?engag\w+ in\b|\bdiverse (?:range|array|settings)\b|\*\*\w"
    r"|\blet me know if\b|\bbased on the (?:descriptions?|information) (?:you )?provided\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Signals:
    """What the page recorded for one answer, by the names in its JSON. None is unrecorded."""

    seconds: float | None = None
    # For each clip, the share of it that was played, from 0 to 1.
    played: tuple[float, ...] | None = None
    keystrokes: int | None = None
    pasted_characters: int | None = None
    times_away: int | None = None
    seconds_away: float | None = None


@dataclass(frozen=True)
class Flag:
    code: str
    reason: str


def read_signals(content: object, clips: int | None = None) -> Signals:
    """Read signals from JSON text or its value. Keep the answer even if this refuses them."""
    if isinstance(content, str):
        if len(content) > _MAX_JSON_LENGTH:
            raise InputError(f"The signals are over {_MAX_JSON_LENGTH:,} characters long.")
        try:
            content = json.loads(content or "{}")
        except (ValueError, RecursionError):
            raise InputError("The signals are not valid JSON.") from None
    if not isinstance(content, dict):
        raise InputError("The signals must be a JSON object.")
    values: dict[str, Any] = {
        name: _number(name, content[name], _MAX_NUMBER, whole=name in _COUNTS)
        for name in (*_COUNTS, *_TIMES)
        if content.get(name) is not None
    }
    if (played := content.get("played")) is not None:
        is_list = isinstance(played, list | tuple) and len(played) <= _MAX_CLIPS
        if not is_list or clips not in (None, len(played)):
            raise InputError("The signal 'played' must be a list with one share for each clip.")
        values["played"] = tuple(_number("played", share, 1) for share in played)
    return Signals(**values)


def answer_key(text: str) -> str:
    """Answers with equal keys are repeats: case, spacing and punctuation do not count."""
    if other_script(text):  # whose vowels may be marks, and whose spaces may be optional
        kept = (c if unicodedata.category(c)[0] in "LMN" else " " for c in _folded(text))
        return " ".join(units("".join(kept)))
    return " ".join(re.findall(r"[^\W_]+", _folded(text)))


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def may_be_copied(text: str) -> bool:
    """Whether it is too long to recur by chance. Only then do others' answers matter."""
    return length_in_words(answer_key(text)) >= _WORDS_UNLIKELY_TO_RECUR


def flags(
    text: str,
    signals: Signals,
    *,
    server_seconds: float | None = None,
    own_answers: Sequence[str] = (),
    other_answers: Sequence[str] = (),
) -> list[Flag]:
    """Flag an answer, given this worker's `own_answers` and other workers' `other_answers`.

    `server_seconds`, from serving the task to its answer, caps the time that the page claims.
    """
    times = [time for time in (signals.seconds, server_seconds) if time is not None]
    chatbot = _CHATBOT.search(text)
    reasons = {
        "unrecorded": signals == Signals() and "The page sent no usable record of the work.",
        "fast": times and _too_fast(text, min(times)),
        "unplayed": _unplayed(signals.played or ()),
        "pasted": _pasted(text, signals),
        "untyped": _untyped(text, signals),
        "away": _away(signals),
        "repeated": _repeated(text, own_answers),
        "copied": _copied(text, other_answers),
        "chatbot": chatbot and f"The wording {chatbot[0]!r} is typical of a chatbot.",
    }
    return [Flag(code, reason) for code, reason in reasons.items() if isinstance(reason, str)]


def _number(name: str, value: Any, maximum: int, whole: bool = False) -> Any:
    if type(value) not in ((int,) if whole else (int, float)) or not 0 <= value <= maximum:
        kind = "whole number" if whole else "number"
        raise InputError(f"The signal {name!r} must be a {kind} from 0 to {maximum:,}.")
    return value


def _too_fast(text: str, seconds: float) -> str | None:
    if seconds >= _MIN_SECONDS + len(text) / _MAX_CHARACTERS_PER_SECOND:
        return None
    work = f"Watching and writing {counted(len(text), 'character')}" if text else "Answering"
    return f"{work} took {seconds:.1f} seconds."


def _unplayed(played: Sequence[float]) -> str | None:
    skipped = sum(share < _MIN_SHARE_PLAYED for share in played)
    if not skipped:
        return None
    clips = counted(len(played), "clip")
    return f"Under {_MIN_SHARE_PLAYED:.0%} was played of {skipped} of {clips}."


def _pasted(text: str, signals: Signals) -> str | None:
    pasted = signals.pasted_characters or 0
    if not text or pasted < len(text) / 2:
        return None
    return f"{counted(pasted, 'character')} pasted, for an answer of {len(text)}."


def _untyped(text: str, signals: Signals) -> str | None:
    keys = signals.keystrokes
    if keys is None or keys + (signals.pasted_characters or 0) >= len(text) / 2:
        return None
    return (
        f"{counted(keys, 'keystroke')} for {counted(len(text), 'character')}. "
        "Dictation and phone keyboards do this too."
    )


def _away(signals: Signals) -> str | None:
    times, seconds = signals.times_away or 0, signals.seconds_away or 0
    if times < _MANY_ABSENCES and seconds < _LONG_ABSENCE:
        return None
    return f"Left the page {counted(times, 'time')}, for {seconds:.0f} seconds in all."


def _matches(text: str, answers: Sequence[str]) -> tuple[int, bool]:
    """How many answers repeat this one, and whether it is too long to recur by chance."""
    key = answer_key(text)
    if not key:
        return 0, False
    # Looking for one word is ten times as quick as making each answer's key.
    word = max(key.split(), key=len)
    count = sum(answer_key(answer) == key for answer in answers if word in _folded(answer))
    return count, may_be_copied(text)


def _repeated(text: str, own_answers: Sequence[str]) -> str | None:
    count, is_long = _matches(text, own_answers)
    if count < (1 if is_long else _OWN_REPEATS_OF_A_SHORT_ANSWER):
        return None
    return f"This worker gave the same answer {counted(count, 'other time')}."


def _copied(text: str, other_answers: Sequence[str]) -> str | None:
    count, is_long = _matches(text, other_answers)
    if not (count and is_long):
        return None
    return f"This long answer matches {counted(count, 'answer')} by others, word for word."
