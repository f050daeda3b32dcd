import json

import pytest


@pytest.fixture
def saved(tmp_path):
    """Save text or bytes as they are, and anything else as JSON."""

    def save(name, content):
        if not isinstance(content, str | bytes):
            content = json.dumps(content)
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save
