"""Users' text in Markdown, so that it shows as it was written and never as markup."""

import re
from collections.abc import Iterable, Sequence

from curation.core.card_fields import is_web_address

_INLINE_MARKUP = re.compile(r"[\\`*\[\]<>|~&$#]|(?<![^\W_])_|_(?![^\W_])")
_BLOCK_MARKUP = re.compile(r"^(\d+(?=[.)](?: |$))|(?=[-+=]))")


def text(value: object) -> str:
    """On one line."""
    line = " ".join(str(value).split())
    return _BLOCK_MARKUP.sub(r"\1\\", _INLINE_MARKUP.sub(r"\\\g<0>", line))


def paragraphs(value: str) -> str:
    return "\n\n".join(text(line) for line in value.splitlines() if line.strip())


def quotation(value: str) -> str:
    return "\n".join(f"> {line}".rstrip() for line in paragraphs(value).split("\n"))


def link(address: str) -> str:
    return f"<{address}>" if is_web_address(address) else text(address)


def code_block(code: str, language: str = "") -> str:
    """Its fence is longer than any run of backticks within."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
    return f"{fence}{language}\n{code}\n{fence}"


def bullets(items: Iterable[str]) -> str:
    """Of items that are Markdown already. Blank ones are left out."""
    return "\n".join(f"- {item}" for item in items if item)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [f"| {' | '.join(map(text, row))} |" for row in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])
