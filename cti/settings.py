"""Django's settings. All that they store lies in the repository's folder."""

from cti import host
from cti.repository import home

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
