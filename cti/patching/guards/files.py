"""What a file needs outside its guarded functions: the recipe's additions, and the helpers."""

import re
from collections.abc import Iterator, Sequence

from cti.patching.guards import statements, writing
from cti.patching.guards.functions import Outcome
from cti.patching.guards.subject import Subject
from cti.source.edits import Edit
from cti.source.loops.written import Text

COMMENTS_ABOVE = re.compile(
    r"(?:^[ \t]*(?:/\*(?:(?!\*/).)*\*/|//[^\n]*)[ \t\r]*\n)*\Z", re.M | re.S
)


def additions(old: Text, new: Text, subjects: Sequence[Subject]) -> Iterator[Edit]:
    """Includes and small functions. A helper that the recipe removed stays, for the fallback."""
    codes = [old.code, new.code]
    for subject in subjects:
        for n, span in enumerate((subject.old.function.span, subject.new.function.span)):
            hidden = re.sub(r"[^\n]", " ", codes[n][span.start + 3 : span.end])
            codes[n] = f"{codes[n][: span.start]}f{{}}{hidden}{codes[n][span.end :]}"
    if statements.tokens(codes[0]) == statements.tokens(codes[1]):
        return
    ours, theirs = (statements.between(code, 0, len(code)) for code in codes)
    keys = [_key(codes[0], one) for one in ours]
    position, following, previous_end = 0, 0, 0
    for one in theirs:
        key = _key(codes[1], one)
        is_include = key.startswith("# include")
        if key in keys[following : following + 1 if is_include else None]:
            following = keys.index(key, following) + 1
            position = _line_end(old, ours[following - 1].end)
        elif key not in keys[:following] or is_include:
            yield Edit(
                old.file, position, position, new.text[previous_end : _line_end(new, one.end)]
            )
        previous_end = _line_end(new, one.end)


def helpers(old: Text, guarded: Sequence[tuple[Subject, Outcome]]) -> Iterator[Edit]:
    """Each stands above the first function that needs it."""
    given: set[str] = set()
    for subject, outcome in sorted(guarded, key=lambda pair: pair[0].old.function.span.start):
        needed = writing.helpers(" ".join(edit.text for edit in outcome.edits))
        blocks = {name: block for name, block in needed.items() if name not in given}
        given |= blocks.keys()
        if blocks or outcome.above:
            at = _above(old, subject.old.function.span.start)
            text = "".join(blocks.values()) + "\n" * bool(blocks) + outcome.above
            yield Edit(old.file, at, at, text)


def _above(text: Text, start: int) -> int:
    """Before the comment of the outermost declaration that holds the function."""
    code = text.code
    depth = 0
    for brace in reversed(list(re.finditer(r"[{}]", code[:start]))):
        depth += 1 if brace[0] == "}" else -1
        if depth < 0:
            start, depth = brace.start(), 0
    ends = re.finditer(r"(?m)[;{}]|^[ \t]*#(?!\s*pragma\s+omp)(?:\\\r?\n|.)*", code[:start])
    after = max((found.end() for found in ends), default=0)
    first = after + len(code[after:start]) - len(code[after:start].lstrip())
    line = code.rfind("\n", 0, first) + 1
    if line < after:
        return first
    comments = COMMENTS_ABOVE.search(text.text, after, line)
    return comments.start() if comments else line


def _key(code: str, statement: statements.Statement) -> str:
    """A definition goes by its head."""
    typed = code[statement.start : statement.end]
    return statements.tokens(typed if statement.kind == "#" else typed.partition("{")[0])


def _line_end(text: Text, offset: int) -> int:
    rest = re.compile(r"[ \t\r]*\n").match(text.code, offset)
    return rest.end() if rest else offset
