"""The manual's pages, and what they hold."""

import re
from dataclasses import dataclass

from tests.driver import ROOT

DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.rglob("*.md"))]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)


@dataclass(frozen=True)
class Block:
    language: str
    text: str


def blocks(page):
    return [Block(*found) for found in FENCE.findall(page.read_text())]


def prose(page):
    return FENCE.sub("", page.read_text())


def name_of(page):
    return str(page.relative_to(ROOT))
