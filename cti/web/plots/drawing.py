"""What all plots share: one template each, one style sheet, and one set of colours."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import ClassVar

from django.template.loader import render_to_string
from django.utils.safestring import SafeString, mark_safe

STATIC = Path(__file__).parents[1] / "static"
COLOURS = 12


class Drawing(ABC):
    template: ClassVar[str]

    @abstractmethod
    def shapes(self) -> dict[str, object]:
        """What its template draws, in pixels."""

    def svg(self) -> SafeString:
        """For a page that has plots.css."""
        return render_to_string(self.template, self.shapes())

    def file(self) -> str:
        """With its styles inside, to stand alone."""
        styles = {"style_sheet": style_sheet("plots.css")}
        return render_to_string(self.template, self.shapes() | styles)


def style_sheet(*names: str) -> SafeString:
    return mark_safe("\n".join((STATIC / name).read_text("utf-8") for name in names))


def series(number: int) -> str:
    """The style of one of many. The colours repeat after a dozen."""
    return f"series-{number % COLOURS}"
