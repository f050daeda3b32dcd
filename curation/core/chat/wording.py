"""Find the caption in a chat model's reply."""

import json
import re
from contextlib import suppress

from curation.core.caption_text import MAX_TYPED_CHARACTERS, tidy
from curation.core.scoring.text import has_words

_THOUGHT = "think|thinking|thought|reasoning|analysis"
_REASONING = re.compile(
    rf"\A.*(?:</(?:{_THOUGHT})>|\[/THINK\]|<\|channel\|>final<\|message\|>)"
    rf"|(?:<(?:{_THOUGHT})>|\[THINK\]).*\Z",
    re.I | re.S,
)
_TAGGED = re.compile(r"<(answer|caption)>(.*?)</\1>", re.I | re.S)
_MARKUP = re.compile(r"```\w*|\*+|`|\b_+|_+\b|^\s*(?:#+|>|[-•]|\d+[.)])\s+", re.M)
_LABEL = re.compile(
    r"(?:^|(?<=[.!] ))(?:(?:so|the|my|final|group|shared|abstract|common),? )*"
    r"(?:answer|caption|sentence|summary|output|response|name|theme|assistant)"
    r"(?: is| would be)? ?:",
    re.I | re.M,
)
_LEAD_IN = re.compile(
    r"^(?:sure|certainly|of course|okay|ok|here(?:'s| is| are)|based on)\b[^:.]*:\s*", re.I
)
_SENTENCE_END = re.compile(
    r"(?<=[.!?])(?<!\b[A-Z]\.)(?<!\bMr\.)(?<!\bMrs\.)(?<!\bDr\.)(?<!\bSt\.)[\"”]?\s+(?=[A-Z\"“('\u2018])"
    r"|(?<=[。！？])"  # noqa: RUF001
)
# Sentences that are addressed to the reader, or that go through the videos one by one.
_TALK = re.compile(
    r"(?:sure(?: thing)?|certainly|absolutely|of course|okay|ok|alright|got it|understood)[,.!]"
    r"|(?:hmm+|first|next|wait|(?:good|great) question)[,.!]"
    r"|here(?:'s| is) (?:\w+,? ){1,4}(?:sentence|caption|name|description|summary)\b"
    r"|(?:let me|let's|i|we need|the user|reasoning:|explanation:|note:|step \d)(?!\w)"
    r"|(?:in )?(?:video \d|the (?:first|second|third|last) (?:video|clip|image))",
    re.I,
)
_MEDIA = r"(?:(?:all|both|each|every|of|the|these|this|two|three) )+(?:video|clip|image|frame)s?"
_FRAMING = re.compile(
    rf"^(?:in {_MEDIA},|{_MEDIA} (?:all |both )?(?:show|depict|feature)s?(?: that)?) +", re.I
)
_REFUSAL = re.compile(
    r"(?:(?:unfortunately|sorry),? (?:but )?)?"
    r"(?:i(?:'m| am) (?:\w+ )?(?:sorry|unable|not able|afraid)|i apologi[sz]e|as an ai\b"
    r"|i (?:can't|cannot|can not|won't|will not|must decline|(?:do not|don't) (?:see|have)))"
    r"|sorry[,.!]|please (?:provide|share|upload|attach) "
    r"|no (?:video|image|frame|caption)s? (?:were|was|ha(?:ve|s) been) (?:provided|given)",
    re.I,
)
_SINGLY_QUOTED = re.compile("\\A['\u2018](.*)['\u2019]\\Z")
_QUOTES = '"“”«»'


def without_reasoning(reply: str) -> str:
    return _REASONING.sub("", reply).strip()


def is_refusal(reply: str) -> bool:
    """Whether it opens as English refusals do. Many endpoints mark none."""
    return bool(_REFUSAL.match(without_reasoning(reply).replace("\u2019", "'").lstrip('*"')))


def caption_in(reply: str) -> str:
    """The first sentence that is neither reasoning nor a preamble. Blank if there is none."""
    text = without_reasoning(reply)
    if tagged := _TAGGED.findall(text):
        text = tagged[-1][1]
    text = _MARKUP.sub("", text).strip()
    with suppress(ValueError, AttributeError, RecursionError):
        fields = json.loads(text)
        if isinstance(stated := fields.get("caption", fields.get("answer")), str):
            text = stated
    for line in _LABEL.split(text)[-1].splitlines():
        for sentence in _SENTENCE_END.split(tidy(line)):
            sentence = _LEAD_IN.sub("", sentence).strip(_QUOTES + " ")
            sentence = _SINGLY_QUOTED.sub(r"\1", sentence)
            if has_words(sentence) and not (sentence.endswith(":") or _TALK.match(sentence)):
                return _unframed(sentence) if len(sentence) <= MAX_TYPED_CHARACTERS else ""
    return ""


def _unframed(sentence: str) -> str:
    rest = _FRAMING.sub("", sentence)
    return sentence if rest == sentence else rest[:1].upper() + rest[1:]
