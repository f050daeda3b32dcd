"""The product's settings, on a workspace that is thrown away.

GROUPCAP_TEST_DATABASE_URL names a PostgreSQL server to run on in place of SQLite.
"""

import atexit
import os
import shutil
import tempfile

_home = tempfile.mkdtemp(prefix="groupcap-tests-")
atexit.register(shutil.rmtree, _home, ignore_errors=True)
for _name in [name for name in os.environ if name.startswith("GROUPCAP_")]:
    if not _name.startswith("GROUPCAP_TEST_"):
        del os.environ[_name]
os.environ["GROUPCAP_HOME"] = _home
os.environ["HF_ASSETS_CACHE"] = f"{_home}/assets"
os.environ["DATABASE_URL"] = os.environ.get("GROUPCAP_TEST_DATABASE_URL", "")

from groupcap.settings import *  # noqa: E402, F403
from groupcap.settings import DATABASES  # noqa: E402

if DATABASES["default"]["ENGINE"] == "django.db.backends.sqlite3":
    # A file, since threads lock an in-memory database in ways that a real one does not.
    DATABASES["default"]["TEST"] = {"NAME": f"{_home}/test.sqlite3"}
    DATABASES["default"]["OPTIONS"]["init_command"] += "; PRAGMA synchronous=OFF"
DATABASES["default"]["CONN_MAX_AGE"] = 0
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
