"""Template filters: numbers and names as people read them."""

from datetime import datetime

from django import template
from django.utils import timezone
from django.utils.timesince import timesince

from cti import units

LANGUAGES = {"c": "C", "c++": "C++", "fortran": "Fortran", "opencl": "OpenCL", "cuda": "CUDA"}

register = template.Library()
register.filter("duration", units.duration)
register.filter("ratio", units.ratio)
register.filter("quantity", units.quantity)


@register.filter
def language(name: str) -> str:
    return LANGUAGES.get(name, name)


@register.filter
def ago(moment: datetime) -> str:
    is_recent = (timezone.now() - moment).total_seconds() < 60
    return "just now" if is_recent else f"{timesince(moment, depth=1)} ago"


@register.filter
def ticks(text: str) -> list[tuple[bool, str]]:
    """The pieces of a message, and whether each stood in backticks. They are still plain text."""
    pieces = text.split("`")
    if len(pieces) % 2 == 0:
        return [(False, text)]
    return [(bool(position % 2), piece) for position, piece in enumerate(pieces)]
