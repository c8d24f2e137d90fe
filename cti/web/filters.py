"""Template filters: numbers and names as people read them."""

import re
from datetime import datetime

from django import template
from django.utils import timezone
from django.utils.timesince import timesince

from cti import units
from cti.execution.backend import Device
from cti.workflows.hinting import Hint

LANGUAGES = {"c": "C", "c++": "C++", "fortran": "Fortran", "opencl": "OpenCL", "cuda": "CUDA"}
FLAG = r"(?<!\S)-[\w=-]{1,30}"
PIECE = re.compile(rf"`(?P<code>[^`]+)`|(?P<flag>{FLAG})|(?P<words>.+?(?=`|{FLAG}|\Z))", re.DOTALL)

register = template.Library()
register.filter("duration", units.duration)
register.filter("ratio", units.ratio)
register.filter("quantity", units.quantity)


@register.filter
def percent(share: float) -> str:
    return f"{share:.0%}"


@register.filter
def language(name: str) -> str:
    return LANGUAGES.get(name, name or "No source")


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
