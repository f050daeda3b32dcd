"""The manual agrees with the code, and builds as a site."""

import re
import shutil
import subprocess
import sys
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import click
import pytest
from playwright.sync_api import expect

from curation.core.release.youtube import DOWNLOAD_COMMAND
from groupcap.cli import cli
from scripts import reference
from tests.conftest import ROOT, command_environment

DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(DOCS.rglob("*.md"))]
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
COMMANDS = {f"groupcap {name}": command for name, command in reference.leaves(cli)}


def text_of(page):
    return page.read_text(encoding="utf-8")


def flags_of(command):
    options = command.get_params(click.Context(command))
    return {flag for option in options for flag in option.opts + option.secondary_opts}


def test_the_generated_reference_is_current(tmp_path):
    # In a process of its own, since other tests register plugins.
    script = [sys.executable, "-m", "scripts.reference", tmp_path]
    subprocess.run(script, cwd=ROOT, env=command_environment(tmp_path / "home"), check=True)
    fresh = {page.name: text_of(page) for page in tmp_path.glob("*.md")}
    stale = [name for name, text in fresh.items() if text != text_of(DOCS / "reference" / name)]
    assert len(fresh) == 6 and not stale, "Run `make docs`."


def test_every_command_and_flag_is_documented():
    page = text_of(DOCS / "reference" / "commands.md")
    sections = dict(re.findall(r"(?ms)^## ([^\n]+)(.*?)(?=^## |\Z)", page))
    for name, command in reference.leaves(cli):
        hidden = {flag for one in command.params if getattr(one, "hidden", 0) for flag in one.opts}
        flags = {flag for flag in flags_of(command) if flag.startswith("--")} - hidden - {"--help"}
        assert {flag for flag in flags if f"`{flag}`" not in sections[name]} == set(), name


def test_every_setting_is_documented():
    source = "".join(file.read_text() for name in PACKAGES for file in (ROOT / name).rglob("*.py"))
    read = set(re.findall(r'"(GROUPCAP_[A-Z_]*[A-Z]|DATABASE_URL)"', source))
    assert "GROUPCAP_HOME" in read
    page = text_of(DOCS / "reference" / "settings.md")
    assert {name for name in read if f"`{name}`" not in page} == set()


def test_the_examples_use_options_that_exist():
    text = "".join(map(text_of, PAGES))
    examples = re.findall(r"(?m)^\$ (?:\w+=\S+ )*(groupcap [^#>|\n]*)", text)
    assert len(examples) > 80
    for example in examples:
        [command] = [c for name, c in COMMANDS.items() if f"{example} ".startswith(f"{name} ")]
        assert set(re.findall(r"(?<= )--[\w-]+", example)) <= flags_of(command), example


def test_the_flags_and_benchmarks_that_the_text_names_exist():
    known = set().union(*map(flags_of, COMMANDS.values()))
    others = [DOCS / "results.md", DOCS / "extending.md", DOCS / "development.md"]
    for page in set(PAGES) - set(others):
        named = re.findall(r"`(?:groupcap )?(?:[a-z-]+ ){0,3}(--[a-z][\w-]*)", text_of(page))
        assert set(named) - known == set(), page.name
    for name in re.findall(r"-m benchmarks\.(\w+)", text_of(DOCS / "results.md")):
        assert name in {file.stem for file in (ROOT / "benchmarks").iterdir()}


def test_the_pages_that_the_code_names_exist():
    files = [file for name in (*PACKAGES, "scripts") for file in (ROOT / name).rglob("*.py")]
    files += [*ROOT.glob("frontend/**/*.html"), ROOT / "Dockerfile", ROOT / "docker-compose.yml"]
    named = set(re.findall(r"\bdocs/[\w/-]+\.md", "".join(map(text_of, files))))
    assert named and [name for name in named if not (ROOT / name).exists()] == []


def test_the_download_command_is_the_one_that_is_tested():
    assert DOWNLOAD_COMMAND in text_of(DOCS / "guides" / "importing.md")


def anchors(page):
    titles = re.findall(r"(?m)^#+ (.*)", text_of(page))
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text_of(page)):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"
    if page.name not in ("README.md", "changelog.md"):
        assert f"({page.relative_to(ROOT)})" in text_of(PAGES[0])


def build_site(folder):
    command = [sys.executable, "-m", "zensical", "build", "--strict"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual")
    shutil.copytree(DOCS, folder / "docs")
    for name in ("mkdocs.yml", "CHANGELOG.md"):
        shutil.copy(ROOT / name, folder)
    built = build_site(folder)
    assert built.returncode == 0, built.stderr
    return folder / "site"


def test_the_site_has_every_page_and_loads_nothing_from_elsewhere(site):
    listed = re.findall(r"(?m)(\S+\.md)$", text_of(ROOT / "mkdocs.yml"))
    assert {DOCS / name for name in listed} == set(DOCS.rglob("*.md"))
    assert "The first release." in text_of(site / "changelog" / "index.html")
    pages = list(site.rglob("index.html"))
    assert len(pages) == len(listed)
    for page in pages:
        loaded = re.findall(r'<(?:script|link|img)\b[^>]*(?:src|href)="([^"]*)"', text_of(page))
        assert loaded and [url for url in loaded if "//" in url] == []


def test_a_broken_link_or_anchor_fails_the_build(tmp_path):
    (tmp_path / "docs").mkdir()
    (tmp_path / "mkdocs.yml").write_text(text_of(ROOT / "mkdocs.yml").partition("\nnav:")[0])
    (tmp_path / "docs" / "index.md").write_text("[a](gone.md) [b](index.md#gone)\n")
    built = build_site(tmp_path)
    assert built.returncode != 0 and "2 issues found" in built.stderr


def test_the_site_can_be_searched_and_fits_a_phone(site, browser):
    handler = partial(SimpleHTTPRequestHandler, directory=site)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server, browser.new_page() as page:
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            home = f"http://127.0.0.1:{server.server_port}/"
            asked = []
            page.on("request", lambda request: asked.append(request.url))
            page.goto(home)
            page.get_by_role("button", name="Search").click()
            page.get_by_placeholder("Search").press_sequentially("withhold")
            found = page.locator("a[href$='#withhold-the-test-captions']").first
            expect(found).to_be_visible(timeout=60_000)
            page.set_viewport_size({"width": 390, "height": 844})
            for name in ("tutorial", "results", "reference/commands"):
                page.goto(f"{home}{name}/")
                assert page.evaluate("document.documentElement.scrollWidth") <= 390, name
            assert [url for url in asked if not url.startswith(home)] == []
        finally:
            server.shutdown()
