"""Template filters: numbers and names as people read them."""

import re
from datetime import datetime

from django import template
from django.urls import reverse
from django.utils import timezone
from django.utils.http import urlencode
from django.utils.timesince import timesince

from cti import units
from cti.execution.backend import Device
from cti.web import access
from cti.web.plots import drawing
from cti.workflows.hints.hint import Hint

LANGUAGES = {"c": "C", "c++": "C++", "fortran": "Fortran", "opencl": "OpenCL", "cuda": "CUDA"}
UNITS = {"flops_per_second": "flop/s", "bytes_per_second": "B/s", "bytes": "B"}
FLAG = r"(?<!\S)-[\w=-]{1,30}"
PIECE = re.compile(rf"`(?P<code>[^`]+)`|(?P<flag>{FLAG})|(?P<words>.+?(?=`|{FLAG}|\Z))", re.DOTALL)

register = template.Library()
register.filter("duration", units.duration)
register.filter("ratio", units.ratio)
register.filter("quantity", units.quantity)
register.filter("series", drawing.series)


@register.filter
def percent(share: float) -> str:
    return f"{share:.0%}"


@register.filter
def language(name: str) -> str:
    return LANGUAGES.get(name, name or "No source")


def feature_value(value: float | None, name: str) -> str | None:
    if value is None:
        return None
    if name == "seconds":
        return units.duration(value)
    return f"{value:.0%}" if name.endswith("_share") else units.quantity(value, UNITS.get(name, ""))


def codelet_address(name: str) -> str:
    return reverse("codelet", args=[name])


@register.filter
def device_name(key: str) -> str:
    """A device's key, as its trials name it."""
    runtime, _, name = key.partition(":")
    return name if runtime == "native" else f"{name} ({runtime})"


@register.simple_tag(takes_context=True)
def sign_in_url(context: template.Context) -> str:
    back = access.way_back(context["request"])
    return reverse("sign-in") + (f"?{urlencode({'next': back})}" if back not in ("", "/") else "")


@register.filter
def ago(moment: datetime) -> str:
    is_recent = (timezone.now() - moment).total_seconds() < 60
    return "just now" if is_recent else f"{timesince(moment, depth=1)} ago"


@register.filter
def evidence_devices(hint: Hint, here: Device) -> list[str]:
    names = dict.fromkeys(item.outcome.device for item in hint.evidence)
    return ["this device" if name == here.name else name for name in names]


@register.filter
def pieces(text: str) -> list[tuple[str, str]]:
    """A message as words, `code` and flags, at whose hyphens no line may break. All stay text."""
    return [(str(found.lastgroup), found[str(found.lastgroup)]) for found in PIECE.finditer(text)]
