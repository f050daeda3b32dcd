import gc
import os
import shutil
import subprocess
import sys
from collections import Counter
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
from hypothesis import settings as hypothesis_settings

ROOT = Path(__file__).resolve().parent.parent
DATA = Path(os.environ.get("GROUPCAP_TEST_DATA", ROOT.parent / "shared" / "data"))
_NO_DATA = "the public data sets are absent; set GROUPCAP_TEST_DATA to their folder"
_LONG = {"browser", "lab", "real_data", "real_models", "slow"}
_DATABASE_FIXTURES = {"db", "transactional_db", "live_server"}

# The workers fill the cores already, and the libraries' idle threads would spin on them.
if "PYTEST_XDIST_WORKER" in os.environ:
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# Each full collection walks all of torch and Django.
gc.set_threshold(50_000)

hypothesis_settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=50, database=None
)
hypothesis_settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption(
        "--real-models", action="store_true", help="also run tests that download pretrained models"
    )
    parser.addoption(
        "--no-skips", action="store_true", help="fail a test that skips for want of a program"
    )


def pytest_xdist_auto_num_workers():
    """One more than there are cores, since a worker often waits for a clip to play."""
    return (os.cpu_count() or 1) + 1


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    for item in items:
        if "data" in item.fixturenames:
            item.add_marker(pytest.mark.real_data)
        if "browser" in item.fixturenames:
            item.add_marker(pytest.mark.browser)
        if item.get_closest_marker("django_db") or _DATABASE_FIXTURES & set(item.fixturenames):
            item.add_marker(pytest.mark.database)
        if item.get_closest_marker("sqlite_only") and os.environ.get("GROUPCAP_TEST_DATABASE_URL"):
            item.add_marker(pytest.mark.skip(reason="needs SQLite"))
        if item.get_closest_marker("real_models") and not config.getoption("--real-models"):
            item.add_marker(pytest.mark.skip(reason="downloads a model; pass --real-models"))
    # The long files go first, so that all the workers end together.
    long = Counter(item.path for item in items if _LONG & {m.name for m in item.iter_markers()})
    items.sort(key=lambda item: -long[item.path])


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if (
        report.skipped
        and item.config.getoption("--no-skips")
        and _NO_DATA not in report.longrepr[2]
    ):
        report.outcome, report.longrepr = "failed", report.longrepr[2]
    return report


@pytest.fixture(autouse=True)
def no_heartbeat_within_a_transaction(request, monkeypatch):
    """A slow job's heartbeat would wait a minute for the transaction that wraps the test."""
    marker = request.node.get_closest_marker("django_db")
    commits = {"transactional_db", "live_server"} & set(request.fixturenames)
    if not commits and not (marker and marker.kwargs.get("transaction")):
        monkeypatch.setattr("jobs.services.HEARTBEAT_SECONDS", 3600)


@pytest.fixture(scope="session")
def reused_faiss_process():
    """Lends out a Faiss process that is running already, since one takes long to start."""
    from curation.core.grouping.search import faiss_process

    idle = []
    with ExitStack() as running:

        @contextmanager
        def lend():
            child, log = idle.pop() if idle else running.enter_context(faiss_process())
            yield child, log
            idle.append((child, log))

        yield lend


@pytest.fixture(autouse=True)
def _workspaces_share_faiss(request, monkeypatch):
    if request.node.get_closest_marker("database"):
        lend = request.getfixturevalue("reused_faiss_process")
        monkeypatch.setattr("curation.core.grouping.search.faiss_process", lend)


@pytest.fixture(autouse=True)
def undeclared_writes(monkeypatch):
    """Fail where a job stores a file that `gc` could remove before a row names it."""
    from curation.services.deletion.hooks import hooks
    from curation.storage import AtomicFileStorage
    from jobs.fence import current_job

    found, save = set(), AtomicFileStorage._save

    def watched(storage, name, content):
        job, top = current_job(), name.partition("/")[0]
        folders = [one for own in hooks("STORAGE_FOLDERS") for one in own if one.name == top]
        if job and folders and not any(one.min_age or job.kind in one.jobs for one in folders):
            found.add((job.kind, top))
        return save(storage, name, content)

    monkeypatch.setattr(AtomicFileStorage, "_save", watched)
    yield found
    assert not found, "List these kinds of job in their app's STORAGE_FOLDERS"


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets."""
    if not DATA.is_dir():
        pytest.skip(_NO_DATA)
    return DATA


@pytest.fixture(scope="session")
def ffmpeg():
    if not (shutil.which("ffmpeg") and shutil.which("ffprobe")):
        pytest.skip("ffmpeg and ffprobe are not on the PATH")


def command_environment(home, extra=None):
    environment = {**os.environ, "GROUPCAP_HOME": str(home)}
    environment.pop("DATABASE_URL", None)
    environment.pop("DJANGO_SETTINGS_MODULE", None)
    return environment | (extra or {})


@pytest.fixture
def command(db, capsys):
    """Run the command in this process, on the test database. It returns what was printed."""
    from groupcap.cli import cli

    def run(*arguments):
        capsys.readouterr()
        with pytest.MonkeyPatch.context() as patch:
            # The test database is set up and migrated already.
            patch.setattr("django.setup", lambda: None)
            patch.setattr("signal.signal", lambda *handler: None)
            patch.setenv("DJANGO_SETTINGS_MODULE", "tests.settings")
            cli(list(map(str, arguments)), prog_name="groupcap", standalone_mode=False)
        return capsys.readouterr()

    return run


@pytest.fixture
def groupcap(tmp_path):
    """Run the command in a process of its own, on a workspace of its own."""

    def run(*arguments, check=True, env=None):
        environment = command_environment(tmp_path / "home", env)
        done = subprocess.run(
            [sys.executable, "-m", "groupcap", *map(str, arguments)],
            capture_output=True,
            text=True,
            cwd=ROOT,
            env=environment,
            timeout=600,
        )
        assert "Traceback" not in done.stderr, done.stderr
        if check:
            assert done.returncode == 0, done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def tiny_models(tmp_path_factory):
    """Settings that name checkpoints with random weights, which need no download."""
    from devkit.tiny_nli import build_tiny_nli
    from tests.tiny_encoders import build_tiny_clip, build_tiny_text_encoder

    folder = tmp_path_factory.mktemp("models")
    return {
        "GROUPCAP_ENCODER": str(build_tiny_clip(folder / "tiny-clip")),
        "GROUPCAP_TEXT_ENCODER": str(build_tiny_text_encoder(folder / "tiny-text")),
        "GROUPCAP_NLI_MODEL": str(build_tiny_nli(folder / "tiny-nli")),
    }


@pytest.fixture
def with_tiny_models(settings, tiny_models):
    for name, folder in tiny_models.items():
        setattr(settings, name, folder)


@pytest.fixture
def owner(db):
    from tests.world import make_user

    return make_user("owner")


@pytest.fixture
def collection(tmp_path, owner):
    """Nine clips with captions and features, in groups of three."""
    from tests.world import make_collection

    return make_collection(tmp_path, owner)


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import expect, sync_playwright

    # As long as Playwright's other waits. Its 5 s would make each check a test of speed.
    expect.set_options(timeout=30_000)
    # The headless shell draws the same pages, without the cost of a browser's window.
    names = ("chromium-headless-shell", "chromium", "google-chrome")
    program = next(filter(None, map(shutil.which, names)), None)
    if program is None:
        pytest.skip("Chromium is not on the PATH")
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
    quiet.append("--disable-gpu")
    # Playwright keeps an event loop on this thread, which Django takes for asynchronous code.
    with pytest.MonkeyPatch.context() as patch, sync_playwright() as playwright:
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")
        chromium = playwright.chromium.launch(executable_path=program, args=quiet)
        yield chromium
        chromium.close()


def watch_for_errors(context):
    """A list that gains each script error and each breach of the content policy, in any frame."""
    errors = []
    context.on("weberror", lambda error: errors.append(error.error))
    context.on(
        "console", lambda line: "Content Security Policy" in line.text and errors.append(line)
    )
    return errors


@pytest.fixture(autouse=True)
def _fresh_allowances():
    """All tests come from one address."""
    if limits := sys.modules.get("frontend.rate_limits"):
        for allowance in (limits.WORK, limits.HINTS, limits.JOINS, limits.ENTRIES):
            allowance.clear()


@pytest.fixture
def page(live_server, browser):
    """A laptop's window on the live server. A script error or a policy violation fails the test."""
    context = browser.new_context(base_url=live_server.url, viewport={"width": 1366, "height": 768})
    errors = watch_for_errors(context)
    yield context.new_page()
    context.close()
    assert not errors


@pytest.fixture
def sign_in(page, client, live_server):
    """Sign the page in as a user."""

    def as_user(user):
        client.force_login(user)
        cookies = [{"name": c.key, "value": c.value} for c in client.cookies.values()]
        page.context.add_cookies([{**cookie, "url": live_server.url} for cookie in cookies])

    return as_user


@pytest.fixture
def word_judge(monkeypatch):
    """Workspaces score with it in place of a pretrained model."""
    from tests.word_judge import WordJudge

    judge = WordJudge()
    monkeypatch.setattr("curation.services.scoring.scorer_runs._nli", lambda *named: judge)
    return judge


@pytest.fixture(autouse=True)
def _no_endpoint_of_the_developers(monkeypatch):
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)


@pytest.fixture
def endpoint(_no_endpoint_of_the_developers, monkeypatch, tmp_path):
    """A fake chat endpoint on loopback, which `openai:` models then use."""
    from tests.fakes.openai import FakeEndpoint

    monkeypatch.setattr("curation.core.chat.sending.FIRST_PAUSE_SECONDS", 0.01)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    with FakeEndpoint() as fake:
        for name, value in fake.environment.items():
            monkeypatch.setenv(name, value)
        yield fake
