"""A release's data card as HTML for its page."""

from django.core.files.storage import default_storage
from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt

from curation.models import Release

__all__ = ["card_html"]

# No HTML, links or images, so whatever the card quotes stays text.
_MARKDOWN = MarkdownIt("zero").enable(
    ["heading", "list", "table", "fence", "blockquote", "emphasis", "backticks", "escape"]
)


def card_html(release: Release) -> SafeString | None:
    """None where the workspace has lost the card."""
    try:
        with default_storage.open(f"{release.folder}/README.md") as file:
            text = file.read().decode(errors="replace")
    except FileNotFoundError:
        return None
    _front_matter, _, body = text.partition("\n---\n")
    tokens = _MARKDOWN.parse(body)
    for token in tokens:
        if token.type in ("heading_open", "heading_close"):
            token.tag = f"h{min(int(token.tag[1]) + 2, 6)}"
    return mark_safe(_MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {}))
