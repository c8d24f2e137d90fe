"""The WSGI application, with its static files served from where they lie."""

import os
from importlib import resources
from pathlib import Path

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from whitenoise import WhiteNoise

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "cti.settings")

application = WhiteNoise(get_wsgi_application())
for folder in (Path(__file__).with_name("static"), resources.files("ninja") / "static"):
    application.add_files(str(folder), prefix=settings.STATIC_URL)
