"""Django's settings. All that they store lies in the repository's folder."""

import hashlib
import os

from cti import home, host
from cti.errors import InputError

HOME = home.folder()
SECRET_KEY = home.secret_key(HOME)

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "cti.repository",
    "cti.web",
]

DATABASES = {
    "default": {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": HOME / "cti.sqlite3",
        "OPTIONS": {
            # A transaction that starts as a reader fails at once when it meets another writer.
            "transaction_mode": "IMMEDIATE",
            "timeout": 60,
            # WAL needs shared memory, which the clients of a network file system do not have.
            "init_command": "PRAGMA journal_mode=DELETE"
            if host.is_on_network(HOME)
            else "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL",
        },
    }
}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
TIME_ZONE = "UTC"
USE_I18N = False

_lease = os.environ.get("CTI_JOB_LEASE_SECONDS") or "15"
if not (_lease.isdecimal() and int(_lease)):
    raise InputError(f'CTI_JOB_LEASE_SECONDS is "{_lease}". Set it to a number, such as 15.')
JOB_LEASE_SECONDS = int(_lease)

ROOT_URLCONF = "cti.web.urls"
WSGI_APPLICATION = "cti.web.wsgi.application"
STATIC_URL = "/static/"
# Any other name is a foreign site that has pointed its DNS at this machine.
ALLOWED_HOSTS = ["127.0.0.1", "localhost", "[::1]"]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "cti.web.middleware.content_security_policy",
    "cti.web.middleware.api_errors_as_json",
    "django.middleware.common.CommonMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "cti.web.middleware.bearer_tokens",
    "cti.web.middleware.ErrorPages",
]
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": ["django.templatetags.static", "cti.web.filters"],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
            ],
        },
    }
]

# A browser keeps one set of cookies for all of a host's ports, so each repository names its own.
_mark = hashlib.sha256(os.fsencode(f"{SECRET_KEY}{HOME}")).hexdigest()[:8]
SESSION_COOKIE_NAME = f"cti-{_mark}-session"
CSRF_COOKIE_NAME = f"cti-{_mark}-csrf"
CSRF_COOKIE_HTTPONLY = True
CSRF_FAILURE_VIEW = "cti.web.pages.errors.stale_form"

FILE_UPLOAD_HANDLERS = ["django.core.files.uploadhandler.TemporaryFileUploadHandler"]
DATA_UPLOAD_MAX_MEMORY_SIZE = 16 << 20
MAX_UPLOAD_BYTES = 16 << 30

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "handlers": {"errors": {"class": "logging.StreamHandler", "level": "ERROR"}},
    "loggers": {
        # A refused request is the client's news. Only the server's own faults reach the terminal.
        "django.security": {"level": "CRITICAL"},
        **{name: {"handlers": ["errors"]} for name in ("django", "waitress", "cti")},
    },
}
