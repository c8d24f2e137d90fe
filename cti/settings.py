"""Django's settings. docs/reference/server.md lists the variables that change them."""

import hashlib
import os

from cti import deployment, home
from cti.confinement.limits import setting

HOME = home.folder()
SECRET_KEY = home.secret_key(HOME)

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "cti.repository",
    "cti.web",
]

DATABASES = {"default": deployment.database(HOME)}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
TIME_ZONE = "UTC"
USE_I18N = False

BROKER_URL = deployment.broker()
JOB_LEASE_SECONDS = setting("CTI_JOB_LEASE_SECONDS", 15)

AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("MinimumLength", "CommonPassword", "UserAttributeSimilarity")
]

ROOT_URLCONF = "cti.web.urls"
WSGI_APPLICATION = "cti.web.wsgi.application"
STATIC_URL = "/static/"
# Any other name is a foreign site that has pointed its DNS at this machine.
ALLOWED_HOSTS = ["127.0.0.1", "localhost", "[::1]"]
SECURE_REDIRECT_EXEMPT = ["^health/$"]
if (ADDRESS := deployment.address()) is None:
    # Django's advice on HTTPS is for a server that other machines can reach.
    SILENCED_SYSTEM_CHECKS = [f"security.W0{number:02}" for number in (4, 8, 12, 16)]
else:
    ALLOWED_HOSTS.append(ADDRESS.host)
    CSRF_TRUSTED_ORIGINS = [ADDRESS.origin]
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = ADDRESS.is_secure
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = ADDRESS.is_secure
    SECURE_HSTS_SECONDS = 30 * 24 * 3600 * ADDRESS.is_secure
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "cti.web.middleware.content_security_policy",
    "cti.web.middleware.errors_in_words",
    "django.middleware.common.CommonMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "cti.web.middleware.identify",
    "cti.web.middleware.ErrorPages",
]
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": ["django.templatetags.static", "cti.web.layout.filters"],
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
MAX_UPLOAD_BYTES = setting("CTI_UPLOAD_LIMIT_MB", 2000) * 10**6
UPLOADS_AN_HOUR = setting("CTI_UPLOADS_AN_HOUR", 1000)
QUOTA_BYTES = setting("CTI_QUOTA_MB", 50_000) * 10**6
QUERY_SECONDS = setting("CTI_QUERY_SECONDS", 600)
MAX_WAITING_JOBS = setting("CTI_WAITING_JOBS", 1000)

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "handlers": {"errors": {"class": "logging.StreamHandler", "level": "ERROR"}},
    "loggers": {
        # A refused request is the client's news. Only the server's own faults reach the terminal.
        "django.security": {"level": "CRITICAL"},
        **{name: {"handlers": ["errors"]} for name in ("django", "waitress", "cti", "celery")},
    },
}
