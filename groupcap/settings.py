"""Django's settings. Everything that an operator may change comes from the environment."""

from typing import Any
from urllib.parse import urlsplit

import environ

from groupcap import __version__
from groupcap.home import ADDRESS_FILE, prepare_home, secret_key

_env = environ.Env()

GROUPCAP_VERSION = __version__
GROUPCAP_HOME = prepare_home()
GROUPCAP_ADDRESS_FILE = GROUPCAP_HOME / ADDRESS_FILE
GROUPCAP_PUBLIC_URL = _env.str("GROUPCAP_PUBLIC_URL", "").rstrip("/")
# Pages and the API import from these folders only. The command line is the operator's own.
GROUPCAP_IMPORT_ROOTS = _env.list("GROUPCAP_IMPORT_ROOTS", default=[])
GROUPCAP_ENCODER = _env.str("GROUPCAP_ENCODER", "")
GROUPCAP_TEXT_ENCODER = _env.str("GROUPCAP_TEXT_ENCODER", "")
GROUPCAP_NLI_MODEL = _env.str("GROUPCAP_NLI_MODEL", "")
GROUPCAP_CAPTIONER = _env.str("GROUPCAP_CAPTIONER", "")
GROUPCAP_MAX_UPLOAD_BYTES = _env.int("GROUPCAP_MAX_UPLOAD_MB", 4096) * 1_000_000
# Otherwise only the operator confirms spending on MTurk and Prolific.
GROUPCAP_OWNERS_MAY_SPEND = _env.bool("GROUPCAP_OWNERS_MAY_SPEND", False)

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
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = _public.scheme == "https"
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
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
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
    _database = _env.db("DATABASE_URL")
else:
    _database = {"ENGINE": "django.db.backends.sqlite3", "NAME": GROUPCAP_HOME / "groupcap.sqlite3"}
if _database["ENGINE"] == "django.db.backends.sqlite3":
    _database["OPTIONS"] = {
        # A deferred transaction that starts to write fails at once when another has written.
        "transaction_mode": "IMMEDIATE",
        "timeout": 60,
        "init_command": "PRAGMA journal_mode=WAL;PRAGMA synchronous=FULL;PRAGMA cache_size=-64000",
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
STATIC_URL = "/static/"
# Served from the installed packages, so that nothing has to be collected first.
WHITENOISE_USE_FINDERS = True
FILE_UPLOAD_TEMP_DIR = GROUPCAP_HOME / "tmp"
FILE_UPLOAD_HANDLERS = [
    "django.core.files.uploadhandler.MemoryFileUploadHandler",
    "curation.upload_handler.ParkingUploadHandler",
]
DATA_UPLOAD_MAX_NUMBER_FILES = 2000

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
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "curation.api.conventions.exception_handler",
    "TEST_REQUEST_DEFAULT_FORMAT": "json",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "groupcap",
    "VERSION": "1",
    "COMPONENT_SPLIT_REQUEST": True,
    "SERVE_INCLUDE_SCHEMA": False,
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
}

TIME_ZONE = "UTC"
USE_I18N = False

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        # Warnings name the path of each refused request, and workers' paths hold their tokens.
        "django.request": {"level": "ERROR"},
        "waitress.queue": {"level": "ERROR"},
    },
}
