import socket
import time
from types import SimpleNamespace

import pytest
from huggingface_hub import constants

from tests.hub.stand_in import TOKEN, running_hub


@pytest.fixture(autouse=True)
def hub(tmp_path, monkeypatch):
    """The real client, pointed at a stand-in on loopback, and unable to reach any other host."""
    resolve = socket.getaddrinfo

    def loopback_only(host, *arguments, **options):
        assert host in ("127.0.0.1", "localhost"), host
        return resolve("127.0.0.1", *arguments, **options)

    with running_hub() as hub:
        home = tmp_path / "hub-client"
        hub.environment = {
            "HF_ENDPOINT": hub.url,
            "HF_TOKEN": TOKEN,
            "HF_HOME": str(home),
            "HF_HUB_CACHE": str(home / "hub"),
            "HF_HUB_DISABLE_XET": "1",
            "HF_HUB_OFFLINE": "0",
            "NO_PROXY": "127.0.0.1,localhost",
        }
        for name, value in hub.environment.items():
            monkeypatch.setenv(name, value)
        # The client has read its environment already.
        for name, value in {
            "ENDPOINT": hub.url,
            "HUGGINGFACE_CO_URL_TEMPLATE": hub.url + "/{repo_id}/resolve/{revision}/{filename}",
            "HF_HUB_CACHE": str(home / "hub"),
            "HF_TOKEN_PATH": str(home / "token"),
            "AGENT_HARNESSES_PATH": str(home / "agents.json"),
            "HF_HUB_DISABLE_XET": True,
            "HF_HUB_OFFLINE": False,
        }.items():
            monkeypatch.setattr(constants, name, value)
        monkeypatch.setattr(socket, "getaddrinfo", loopback_only)
        impatient = SimpleNamespace(**vars(time) | {"sleep": lambda seconds: None})
        for module in ("utils._http", "file_download"):
            monkeypatch.setattr(f"huggingface_hub.{module}.time", impatient)
        yield hub
