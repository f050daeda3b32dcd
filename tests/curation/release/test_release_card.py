import html
import re

import pytest
import yaml
from markdown_it import MarkdownIt

from curation.core.card_fields import CARD_TEXTS
from curation.core.release import ReleaseFacts
from curation.core.release.citation import citation


def card_of(folder):
    _, front, body = re.split(r"^---\n", (folder / "README.md").read_text(), maxsplit=2, flags=re.M)
    return yaml.safe_load(front), MarkdownIt().enable(["table", "strikethrough"]).render(body)


def test_what_is_not_given_is_said_to_be_unstated(write, line):
    splits = {"val": [line("x", "g", "ab")]}
    front, page = card_of(write(splits=splits, videos=[], features=None, facts=ReleaseFacts("x")))
    assert "license" not in front
    for title in (
        "Sources", "Licence", "Intended use", "Limits", "Instructions to the writers",
        "Ethics and consent", "Filter", "Citation",
    ):  # fmt: skip
        assert re.search(f"{title}</h.>\n<p>Not stated", page)
    assert "no record of pay" in page
    assert not re.search("model|Generated|withheld|npz", page)


def test_the_facts_and_the_warnings_are_stated(write):
    facts = ReleaseFacts(
        "Pets",
        version=3,
        license="CC BY 4.0",
        generated=True,
        created="2025-01-02",
        instructions=["Be brief."],
        pay="$0.10 a group",
        filter={"min_ter": 1},
        signatures={"ter": ["nli|rev:1"]},
        features={"name": "words", "kind": "text"},
        dropped={"too vague": 1200},
    )
    front, page = card_of(write(facts=facts, withhold_test=True))
    assert front["license"] == "cc-by-4.0"
    for expected in (
        "Version 3, made on 2025-01-02", "Generated data", "model-written text", "Be brief.",
        "not from their frames", "$0.10 a group", "<td>min_ter</td>", "<td>nli|rev:1</td>",
        "<td>1,200</td>", "<td>withheld</td>", "1 written by crowdworkers; 1 written by a model",
    ):  # fmt: skip
        assert expected in page


@pytest.mark.parametrize(
    "text",
    [
        '<b>a</b> *b* _c_ `d` [e](f) ![g](h) &amp; ~~i~~ a|b \\ "q": #',
        "a\n---\nlicense: mit\n# b\n    c\n1. d\n- e\n+ f\n===\n> g\n```\u2028🐕",
    ],
)
def test_users_text_stays_text(write, text):
    def facts(words):
        texts = dict.fromkeys((*CARD_TEXTS, "pay"), words)
        lists = dict.fromkeys(("instructions", "notes"), (words,))
        return ReleaseFacts(words, filter={words: words}, dropped={words: 1}, **texts, **lists)

    def tags(page):
        return [tag for tag in re.findall(r"<(\w+)", page) if tag != "p"]

    front, page = card_of(write(facts=facts(text)))
    assert (front["pretty_name"], front["license"]) == (text, "other")
    assert tags(page) == tags(card_of(write("plain", facts=facts("plain")))[1])
    shown = " ".join(html.unescape(re.sub(r"<[^>]*>", " ", page)).split())
    assert shown.count(" ".join(text.split())) >= len(CARD_TEXTS) + 6
    assert f"{text}\n" in html.unescape(page.partition("Citation</h2>")[2])


@pytest.mark.parametrize("source", ["mined", "model", "imported"])
def test_pay_and_instructions_are_left_out_where_no_crowd_wrote(write, line, source):
    splits = {"train": [line("x", "g", "ab", source=source)]}
    facts = ReleaseFacts("x", instructions=["For captions that were all rejected."])
    _, page = card_of(write(splits=splits, videos=[], features=None, facts=facts))
    assert not re.search("Pay|Instructions|crowd|Scores|Features", page)
    assert ("not know who wrote the imported captions" in page) == (source == "imported")


def test_the_card_counts_who_checked_the_captions_that_it_shows(write, line):
    voted = [{"video_id": "a", "voted_true": True}, {"video_id": "b"}]
    train = [
        line("w", "1", "ab", verdict="accepted", source="mined") | {"videos": voted},
        line("x", "2", "ab", verdict="accepted", groupcap_verdict="passed", source="mined"),
        line("y", "3", "ab", verdict="unjudged", source="mined"),
    ]
    splits = {"train": train, "test": [line("z", "4", "cd", verdict="accepted")]}
    folder = write(splits=splits, videos=[], features=None, withhold_test=True)
    card = (folder / "README.md").read_text()
    for words in ("Accepted by a reviewer", "Passed by the filter", "With no verdict"):
        assert re.search(rf"\| {words}[^|]*\| 1 \|", card)
    assert "`voted_true`: 1." in card and "leave out the withheld" in card and "### Pay" in card


def test_an_organisation_is_not_cited_as_a_person(write):
    import mlcroissant

    authors = "Kitchen Lab (A University); {Open Eyes (OE); Paris}; Ann Labelle (A Lab); Acme, Inc."
    folder = write(facts=ReleaseFacts("Pets", authors=authors))
    card = (folder / "README.md").read_text()
    assert "{{Kitchen Lab} and {Open Eyes (OE); Paris} and Ann Labelle and {Acme, Inc.}}" in card
    assert "Authors: Kitchen Lab (A University); Open Eyes (OE); Paris; Ann" in card
    creators = mlcroissant.Dataset(folder / "croissant.json").metadata.creators
    kinds = [type(creator).__name__ for creator in creators]
    assert kinds == ["Organization", "Organization", "Person", "Organization"]


def test_the_citation_is_made_from_the_authors():
    facts = ReleaseFacts(
        "Pets & 100% }{ a_b",
        version=2,
        created="2025-01-02",
        authors="Author, A. (One; Two); Arts and Crafts Lab\n\nB. Autör",
        homepage="https://example.org/a_b?c={d}",
    )
    assert facts.author_list[0][:2] == ("Author, A.", "One; Two")
    assert citation(facts).splitlines() == [
        "@misc{pets100ab2025v2,",
        r"  title = {{Pets \& 100\% \textbraceright{}\textbraceleft{} a\_b}},",
        "  author = {Author, A. and {Arts and Crafts Lab} and B. Autör},",
        "  year = {2025},",
        "  note = {Data set, version 2},",
        "  url = {https://example.org/a_b?c=%7Bd%7D}",
        "}",
    ]
