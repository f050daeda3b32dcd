"""How to cite a release."""

import re
import unicodedata
from urllib.parse import quote

from curation.core.card_fields import Author
from curation.core.release.manifest import ReleaseFacts

# Braces go by name, since BibTeX counts even escaped ones.
_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_"}
    | {
        "\\": r"\textbackslash{}",
        "{": r"\textbraceleft{}",
        "}": r"\textbraceright{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)


def citation(facts: ReleaseFacts) -> str:
    """The owner's citation, or else a BibTeX entry from the authors. Blank with neither."""
    if facts.citation or not facts.author_list:
        return facts.citation
    year = facts.created[:4]
    entry = {
        "title": f"{{{_latex(facts.name)}}}",
        "author": " and ".join(map(_name, facts.author_list)),
        "year": _latex(year),
        "note": f"Data set, version {facts.version}",
        "url": quote(facts.homepage, safe="%/:?=&#+,;@~!$'()*[]"),
    }
    plain = unicodedata.normalize("NFKD", f"{facts.name}{year}").lower()
    key = f"{re.sub('[^a-z0-9]', '', plain)}v{facts.version}"
    lines = [f"  {name} = {{{value}}}" for name, value in entry.items() if value]
    return f"@misc{{{key},\n" + ",\n".join(lines) + "\n}"


def _latex(text: str) -> str:
    return " ".join(text.split()).translate(_LATEX)


def _name(author: Author) -> str:
    """In braces where BibTeX would otherwise take it for a person or for several, or refuse it."""
    name = author.name
    is_whole = "and" in name.lower().split() or name.count(",") > 1 or name.endswith(",")
    return f"{{{_latex(name)}}}" if is_whole or author.is_organisation else _latex(name)
