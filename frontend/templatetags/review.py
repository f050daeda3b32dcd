"""The marks on the words behind an abstractness score."""

from collections.abc import Sequence

from django import template
from django.utils.html import escape, format_html
from django.utils.safestring import SafeString, mark_safe

from curation.core.scoring.abstractness import MarkedWord

register = template.Library()

# Three steps in WordNet.
_NEAR = 0.25


@register.filter
def marked(text: str, words: Sequence[MarkedWord]) -> SafeString:
    parts, done = [], 0
    for word in words:
        level = "same" if word.similarity == 1 else "near" if word.similarity >= _NEAR else "far"
        told = f"Nearest: {word.match}, {word.similarity:.2f}" if word.match else "No related word"
        parts.append(escape(text[done : word.start]))
        parts.append(format_html('<mark class="{}" title="{}">{}</mark>', level, told, word.text))
        done = word.end
    return mark_safe("".join([*parts, escape(text[done:])]))
