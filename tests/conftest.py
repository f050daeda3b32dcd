import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings as hypothesis_settings

ROOT = Path(__file__).resolve().parent.parent
DATA = Path(os.environ.get("GROUPCAP_TEST_DATA", ROOT.parent / "shared" / "data"))

hypothesis_settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=50, database=None
)
hypothesis_settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption(
        "--real-models", action="store_true", help="also run tests that download pretrained models"
    )


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    for item in items:
        if "data" in item.fixturenames:
            item.add_marker(pytest.mark.real_data)
        if item.get_closest_marker("real_models") and not config.getoption("--real-models"):
            item.add_marker(pytest.mark.skip(reason="downloads a model; pass --real-models"))


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets."""
    if not DATA.is_dir():
        pytest.skip("the public data sets are absent; set GROUPCAP_TEST_DATA to their folder")
    return DATA


@pytest.fixture
def groupcap(tmp_path):
    """Run the command in a process of its own, on a workspace of its own."""

    def run(*arguments, check=True, env=None):
        environment = {**os.environ, "GROUPCAP_HOME": str(tmp_path / "home"), **(env or {})}
        environment.pop("DATABASE_URL", None)
        environment.pop("DJANGO_SETTINGS_MODULE", None)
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
