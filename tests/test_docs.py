import re

import click
import pytest

from groupcap.cli import cli
from tests.conftest import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
PACKAGES = (
    "groupcap",
    "frontend",
    "modeling",
    "annotation",
    "curation",
    "jobs",
    "accounts",
    "groupcap_common",
)


def leaves(group, prefix):
    for name, command in group.commands.items():
        if isinstance(command, click.Group):
            yield from leaves(command, f"{prefix} {name}")
        else:
            yield f"{prefix} {name}", command


COMMANDS = dict(leaves(cli, "groupcap"))


def test_every_command_is_documented():
    page = (ROOT / "docs" / "reference" / "commands.md").read_text()
    assert [name for name in COMMANDS if not re.search(f"`{name}[ `]", page)] == []


def test_every_setting_is_documented():
    source = "".join(file.read_text() for name in PACKAGES for file in (ROOT / name).rglob("*.py"))
    read = set(re.findall(r'"(GROUPCAP_[A-Z_]*[A-Z]|DATABASE_URL)"', source))
    assert "GROUPCAP_HOME" in read
    page = (ROOT / "docs" / "reference" / "settings.md").read_text()
    assert {name for name in read if f"`{name}`" not in page} == set()


def test_the_examples_use_options_that_exist():
    examples = re.findall(r"(?m)^(?:\$ |    )(groupcap [^#>\n]*)", "".join(map(text_of, PAGES)))
    assert len(examples) > 20
    for example in examples:
        [command] = [c for name, c in COMMANDS.items() if f"{example} ".startswith(f"{name} ")]
        known = {
            flag
            for option in command.get_params(click.Context(command))
            for flag in option.opts + option.secondary_opts
        }
        assert set(re.findall(r"(?<= )--[\w-]+", example)) <= known, example


def text_of(page):
    return page.read_text(encoding="utf-8")


def anchors(page):
    titles = re.findall(r"(?m)^#+ (.*)", text_of(page))
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text_of(page)):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"
    if page.name != "README.md":
        assert f"({page.relative_to(ROOT)})" in text_of(PAGES[0])
