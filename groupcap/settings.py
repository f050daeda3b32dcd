"""Django's settings. Everything that an operator may change comes from the environment."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

import environ

from groupcap import __version__
from groupcap.home import ADDRESS_FILE, prepare_home, secret_key, sqlite_file
from groupcap.logs import wants_json
from groupcap_common.errors import UserError

_env = environ.Env()


@contextmanager
def _reading(name: str, shape: str) -> Iterator[None]:
    """django-environ's own errors and warnings quote the value, password and all."""
    try:
        with warnings.catch_warnings(action="error"):
            yield
    except (ValueError, UserWarning):
        raise UserError(f"{name} cannot be read. It must be {shape}.") from None


GROUPCAP_VERSION = __version__
GROUPCAP_HOME = prepare_home()
GROUPCAP_ADDRESS_FILE = GROUPCAP_HOME / ADDRESS_FILE
GROUPCAP_PUBLIC_URL = _env.str("GROUPCAP_PUBLIC_URL", "").rstrip("/")
# Pages and the API import from these folders only. The command line is the operator's own.
GROUPCAP_IMPORT_ROOTS = _env.list("GROUPCAP_IMPORT_ROOTS", default=[])
GROUPCAP_ENCODER = _env.str("GROUPCAP_ENCODER", "")
GROUPCAP_ENCODER_PRECISION = _env.str("GROUPCAP_ENCODER_PRECISION", "") or "auto"
GROUPCAP_TEXT_ENCODER = _env.str("GROUPCAP_TEXT_ENCODER", "")
GROUPCAP_EXACT_SEARCH = _env.bool("GROUPCAP_EXACT_SEARCH", False)
GROUPCAP_NLI_MODEL = _env.str("GROUPCAP_NLI_MODEL", "")
GROUPCAP_MULTILINGUAL_NLI_MODEL = _env.str("GROUPCAP_MULTILINGUAL_NLI_MODEL", "")
GROUPCAP_CAPTIONER = _env.str("GROUPCAP_CAPTIONER", "")
with _reading("GROUPCAP_MAX_UPLOAD_MB", "a whole number"):
    GROUPCAP_MAX_UPLOAD_BYTES = _env.int("GROUPCAP_MAX_UPLOAD_MB", 4096) * 1_000_000
# Otherwise only the operator confirms spending on a crowd platform.
GROUPCAP_OWNERS_MAY_SPEND = _env.bool("GROUPCAP_OWNERS_MAY_SPEND", False)
GROUPCAP_BROKER_URL = _env.str("GROUPCAP_BROKER_URL", "")
if GROUPCAP_BROKER_URL and not GROUPCAP_BROKER_URL.startswith(("redis://", "rediss://")):
    raise UserError("GROUPCAP_BROKER_URL must be like redis://:password@host:6379/0.")
GROUPCAP_S3_BUCKET = _env.str("GROUPCAP_S3_BUCKET", "")
# Browsers fetch media from here. Without it the server relays them.
GROUPCAP_S3_PUBLIC_ENDPOINT = GROUPCAP_S3_BUCKET and _env.str("GROUPCAP_S3_PUBLIC_ENDPOINT", "")

SECRET_KEY = _env.str("GROUPCAP_SECRET_KEY", "") or secret_key(GROUPCAP_HOME)
DEBUG = False

_public = urlsplit(GROUPCAP_PUBLIC_URL)
ALLOWED_HOSTS = [
    "localhost",
    "127.0.0.1",
    "[::1]",
    *_env.list("GROUPCAP_ALLOWED_HOSTS", default=[]),
]
if _public.hostname:
    ALLOWED_HOSTS.append(_public.hostname)
    CSRF_TRUSTED_ORIGINS = [f"{_public.scheme}://{_public.netloc}"]
# The address whose X-Forwarded-For and X-Forwarded-Proto are believed, or "*" for any.
GROUPCAP_TRUSTED_PROXY = _env.str("GROUPCAP_TRUSTED_PROXY", "")
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = _public.scheme == "https"
if SECURE_SSL_REDIRECT:
    SECURE_SSL_HOST = _public.netloc
    SECURE_REDIRECT_EXEMPT = ["^health/$", "^ready/$"]
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    # HSTS for subdomains, and its preload list, bind hosts that are not this server's, for good.
    SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]
SESSION_COOKIE_NAME = "groupcap_session"
CSRF_COOKIE_NAME = "groupcap_csrf"

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "django.contrib.humanize",
    "rest_framework",
    "django_filters",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "accounts",
    "jobs",
    "curation",
    "annotation",
    "modeling",
    "frontend",
]

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "groupcap.logs.log_requests",
    "frontend.content_policy.content_policy",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "frontend.form_routes.form_routes",
]

ROOT_URLCONF = "groupcap.urls"

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]

_database: dict[str, Any]
if _env.str("DATABASE_URL", ""):
    with _reading("DATABASE_URL", "like postgres://user:password@host/name, percent-encoded"):
        _database = _env.db("DATABASE_URL")
        if not _database["ENGINE"].endswith((".postgresql", ".sqlite3")):
            raise ValueError
else:
    _database = {"ENGINE": "django.db.backends.sqlite3", "NAME": sqlite_file(GROUPCAP_HOME)}
if _database["ENGINE"] == "django.db.backends.sqlite3":
    _database["OPTIONS"] = {
        # A deferred transaction that starts to write fails at once when another has written.
        "transaction_mode": "IMMEDIATE",
        "timeout": 60,
        "init_command": "PRAGMA journal_mode=WAL;PRAGMA synchronous=FULL;PRAGMA cache_size=-64000;"
        "PRAGMA secure_delete=ON",
    }
DATABASES = {"default": {**_database, "CONN_MAX_AGE": 600, "CONN_HEALTH_CHECKS": True}}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

STORAGES = {
    "default": {
        "BACKEND": "curation.storage.AtomicFileStorage",
        "OPTIONS": {"location": GROUPCAP_HOME / "files"},
    },
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}
if GROUPCAP_S3_BUCKET:
    STORAGES["default"] = {
        "BACKEND": "curation.s3.BucketStorage",
        "OPTIONS": {
            "bucket_name": GROUPCAP_S3_BUCKET,
            "endpoint_url": _env.str("GROUPCAP_S3_ENDPOINT", "") or None,
            "public_endpoint": GROUPCAP_S3_PUBLIC_ENDPOINT,
            "region_name": _env.str("GROUPCAP_S3_REGION", "") or None,
            "access_key": _env.str("GROUPCAP_S3_ACCESS_KEY_ID", "") or None,
            "secret_key": _env.str("GROUPCAP_S3_SECRET_ACCESS_KEY", "") or None,
            "security_token": None,
        },
    }
STATIC_URL = "/static/"
# Served from the installed packages, so that nothing has to be collected first.
WHITENOISE_USE_FINDERS = True
FILE_UPLOAD_TEMP_DIR = GROUPCAP_HOME / "tmp"
FILE_UPLOAD_HANDLERS = [
    "django.core.files.uploadhandler.MemoryFileUploadHandler",
    "curation.upload_handler.ParkingUploadHandler",
]
DATA_UPLOAD_MAX_NUMBER_FILES = 2000
# The limit of every request but a signed-in person's upload.
DATA_UPLOAD_MAX_MEMORY_SIZE = 2_500_000

AUTH_USER_MODEL = "accounts.User"
AUTH_PASSWORD_VALIDATORS = [
    {
        "NAME": "django.contrib.auth.password_validation.MinimumLengthValidator",
        "OPTIONS": {"min_length": 10},
    },
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
LOGIN_URL = "sign-in"

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "accounts.api.authentication.BearerAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_FILTER_BACKENDS": ["django_filters.rest_framework.DjangoFilterBackend"],
    "DEFAULT_PAGINATION_CLASS": "curation.api.conventions.Paging",
    "DEFAULT_SCHEMA_CLASS": "curation.api.tags.TaggedSchema",
    "EXCEPTION_HANDLER": "curation.api.conventions.exception_handler",
    "TEST_REQUEST_DEFAULT_FORMAT": "json",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "groupcap",
    "VERSION": "1",
    "COMPONENT_SPLIT_REQUEST": True,
    "ENUM_NAME_OVERRIDES": {"SplitEnum": "curation.models.Split"},
    "SERVE_INCLUDE_SCHEMA": False,
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
}

TIME_ZONE = "UTC"
USE_I18N = False

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"safe": {"()": f"groupcap.logs.{'Json' if wants_json() else 'Text'}Formatter"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "safe"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "groupcap": {"level": "INFO" if wants_json() else "WARNING"},
        "jobs": {"level": "INFO" if wants_json() else "WARNING"},
        # Its warnings are one line for each refused request.
        "django.request": {"level": "ERROR"},
        "waitress.queue": {"level": "ERROR"},
    },
}
