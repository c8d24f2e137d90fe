"""The manual names only what exists, and leaves out no command, option or setting."""

import re
import shlex

import pytest

from tests.docs.pages import PAGES, blocks, name_of, prose
from tests.driver import ROOT
from tests.released.interface import commands

LINK = re.compile(r"\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)")
MANUAL = "\n".join(page.read_text() for page in PAGES)


COMMANDS = commands()


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def command_lines(page):
    shell = (block.text for block in blocks(page) if block.language in ("sh", "console"))
    shown = (line for text in shell for line in re.findall(r"(?m)^(?:\$ )?(cti .*)", text))
    return [*shown, *re.findall(r"`(cti [^`]+)`", prose(page))]


def faults(line):
    words = shlex.split(re.split(r" -- | && | \| | # ", line.rstrip("\\"))[0])[1:]
    known = [key for key in COMMANDS if key[: len(words)] == tuple(words[: len(key)])]
    if not known:
        return [] if words[0].isupper() or words[0].startswith("--") else [line]
    options = {"--help"}.union(*(COMMANDS[key] for key in known))
    return [f"{line}: {w}" for w in words if re.fullmatch(r"--[a-z-]+", w) and w not in options]


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_its_links_and_commands_exist(page):
    for path, anchor in LINK.findall(prose(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"
    assert not [fault for line in command_lines(page) for fault in faults(line)]


def test_every_page_is_in_a_table_of_contents():
    indexes = [ROOT / "README.md", ROOT / "docs/reference/README.md"]
    listed = {(one.parent / p).resolve() for one in indexes for p, _ in LINK.findall(prose(one))}
    assert not set(PAGES[1:]) - listed


def test_every_option_is_in_the_manual():
    named = set(re.findall(r"--[a-z-]+", MANUAL))
    missing = [
        f"{' '.join(words)} {option}"
        for words, options in COMMANDS.items()
        for option in options - named
        if option.startswith("--") and option.replace("--", "--no-") not in named
    ]
    assert not missing


def test_every_setting_is_in_the_manual():
    sources = [*(ROOT / "cti").rglob("*.py"), *(ROOT / "plugins").rglob("*.py")]
    reading = re.compile(r"""environ(?:\.get\(|\[)"(CTI_\w+)""")
    settings = {name for source in sources for name in reading.findall(source.read_text())}
    assert "CTI_HOME" in settings
    assert not [name for name in settings if name not in MANUAL]
