"""The Python examples of today's docs, and of the docs of each released version."""

import re

from tests.conftest import ROOT


def _examples():
    pages = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
    texts = [(page.name, page.read_text(encoding="utf-8")) for page in pages]
    for kept in sorted(ROOT.glob("tests/compatibility/examples-*.md")):
        texts += re.findall(r"(?ms)^## (\S+)\n(.*?)(?=^## |\Z)", kept.read_text(encoding="utf-8"))
    blocks = [(name, re.findall(r"(?s)```python\n(.*?)```", text)) for name, text in texts]
    return list(dict.fromkeys((name, code) for name, codes in blocks for code in codes))


# Pairs of a page's name and an example. One that has not changed since a release is here once.
EXAMPLES = _examples()
