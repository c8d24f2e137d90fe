"""Removing the helpers and variables that the edits have left unused."""

import re
from collections.abc import Iterator

from cti.source import brackets
from cti.source.edits import Edit
from cti.source.loops import written
from cti.source.loops.written import Text
from cti_plugins.techniques.editing import layout
from cti_plugins.techniques.unfolding.progress import Progress

TYPE = r"(?:(?!return\b|else\b|do\b|delete\b|throw\b)[A-Za-z_][\w:]*\s+)+"


def tidy(progress: Progress) -> None:
    for path, function, name in sorted(progress.spare_variables):
        source = Text(path, progress.codelet.files[path].read())
        progress.apply(_without_variable(source, function, name))
    for path, name in 2 * sorted(progress.spare_helpers):  # One may hold the last call of another.
        sources = written.texts(progress.codelet.code)
        uses = sum(len(re.findall(rf"\b{name}\b", source.code)) for source in sources.values())
        if uses == 1 and path in progress.codelet.manifest.sources:
            progress.apply(_without_helper(sources[path], name))


def _bodies(source: Text, name: str) -> Iterator[tuple[int, int, int]]:
    """For each definition, the offsets of the name, of the body, and of the end."""
    for found in re.finditer(rf"\b{re.escape(name)}\s*\(", source.code):
        after = source.closing(found.end() - 1) + 1
        if brace := re.compile(r"\s*\{").match(source.code, after):
            end = source.closing(after, "{") + 1
            yield found.start(), brace.end(), end


def _without_helper(source: Text, name: str) -> Iterator[Edit]:
    """With the comment above it, which its copies have. One with a longer comment stays."""
    for at, _, end in _bodies(source, name):
        head = re.search(r"^static\b[\w\s*&:]*\Z", source.code[:at], re.MULTILINE)
        if not head or source.code[: head.start()].rstrip().endswith(("]]", "))")):
            continue
        if (start := layout.comment_above(source, head.start())) is not None:
            start, end = layout.with_space(source, start, end)
            blank = re.compile(r"[ \t]*\r?\n").match(source.text, end)
            yield Edit(source.file, start, blank.end() if blank else end, "")


def _without_variable(source: Text, function: str, name: str) -> Iterator[Edit]:
    """Removes a declaration whose name the rest of its block uses only for other variables."""
    pattern = re.compile(rf"(?<=[;{{}}])\s*({TYPE})([^;{{}}()]*\b{name}\b[^;{{}}()]*);")
    for _, start, end in _bodies(source, function):
        for found in pattern.finditer(source.code, start, end):
            declarators = brackets.split(found[2])
            own = re.compile(rf"[\s*]*{name}\s*(=(?!.*(\+\+|--|=)).*)?", re.DOTALL)
            kept = [one for one in declarators if not own.fullmatch(one)]
            if len(kept) == len(declarators) or source.has_comments(found.start(1), found.end()):
                continue
            if _is_used(",".join(kept) + ";" + source.code[found.end() : end], name):
                continue
            if kept:
                yield Edit(source.file, *found.span(2), ",".join(kept).strip())
            else:
                yield Edit(source.file, *layout.with_space(source, found.start(1), found.end()), "")


def _is_used(code: str, name: str) -> bool:
    depth, hidden_at = 0, None
    for found in re.finditer(rf"[{{}}]|(?<=[;{{}}])\s*({TYPE}\**){name} =|\b{name}\b", code):
        if found[0] in "{}":
            depth += 1 if found[0] == "{" else -1
            hidden_at = None if hidden_at is not None and depth < hidden_at else hidden_at
            if depth < 0:
                break
        elif hidden_at is None:
            if not found[1]:
                return True
            hidden_at = depth
    return False
