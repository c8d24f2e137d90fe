"""A loop's body as it is in the interior: its own text, less the tests that are decided there."""

import re
from collections import Counter

from cti.source import build
from cti.source import model as m
from cti.source.loops import written
from cti.source.loops.scope import written_name
from cti.source.polynomial import Polynomial
from cti_plugins.techniques.boundaries import printing
from cti_plugins.techniques.boundaries.assumptions import Assumptions, Window
from cti_plugins.techniques.boundaries.expressions import Expressions, assigned, is_plain_value
from cti_plugins.techniques.boundaries.site import Site, changed_in
from cti_plugins.techniques.boundaries.terms import Atom, is_unsigned, type_name
from cti_plugins.techniques.editing import layout
from cti_plugins.techniques.editing.layout import Replacement

HEAD = re.compile(r"(?:if|for|while)\s*(?=\()")
ELSE = re.compile(r"\s*else\b")


class Interior:
    def __init__(self, site: Site, assumptions: Assumptions) -> None:
        self._site, self._text, self._assumptions = site, site.text, assumptions
        self._read = Expressions(site, assumptions)
        self._is_skipping = False
        """Whether a `continue` was sure to be taken."""
        self.indices: list[m.Statement] = []
        """The statements that are left, and give a variable a known value."""

    def body(self) -> list[Replacement]:
        counter = self._site.loop.variable
        self._enter(counter)
        return self._pass(self._site.loop.body)

    def _enter(self, counter: m.Name) -> None:
        sample = self._site.typical.samples.get(counter.name)
        atom = Atom(written_name(counter.name), type_name(counter.type), sample)
        if is_unsigned(counter.type):
            atom = Atom(atom.text, atom.type, sample, is_natural=True)
        self._assumptions.atoms[counter.name] = atom
        self._read.numbers[counter.name] = Polynomial.of(counter.name)

    def _pass(self, body: m.Body) -> list[Replacement]:
        found = self._block(body, is_sure=True)
        self._is_skipping = False
        return found

    def _block(self, body: m.Body, is_sure: bool) -> list[Replacement]:
        """`is_sure`: whether every pass of the loop around it gets there."""
        found: list[Replacement] = []
        sharing = Counter(statement.span for statement in body)
        for statement in body:
            span = statement.span
            is_whole = sharing[span] == 1 and self._site.code(statement).endswith((";", "}"))
            is_counter = any(s.span.start < span.start < s.span.end for s in body)
            if self._is_skipping:
                found += [] if is_counter else [layout.removal(self._text, span.start, span.end)]
            elif isinstance(statement, m.If) and is_whole and self._head(statement):
                found += self._if(statement, is_sure)
            elif isinstance(statement, m.For) and self._head(statement):
                found += self._for(statement)
            elif isinstance(statement, m.While) and is_whole and self._head(statement):
                found += self._while(statement)
            elif is_sure and re.fullmatch(r"continue\s*;", self._site.code(statement)):
                self._is_skipping = True
                found.append(layout.removal(self._text, span.start, span.end))
            elif not is_counter:
                found += self._simple(statement, is_whole)
            else:
                self._forget(statement)
        return list(dict.fromkeys(found))

    def _head(self, statement: m.Statement) -> int | None:
        """The offset after its parentheses. None if a macro made it."""
        found = HEAD.match(self._text.code, statement.span.start)
        return self._text.closing(found.end()) + 1 if found else None

    def _forget(self, root: m.Node | tuple[m.Node, ...]) -> None:
        self._read.numbers.update(dict.fromkeys(changed_in(root)))

    def _changes(self, node: m.Expression, found: printing.Value) -> list[Replacement]:
        is_new = found.is_new and found.text
        return [printing.replacement(self._site, node, found)] if is_new else []

    def _simple(self, statement: m.Statement, is_whole: bool) -> list[Replacement]:
        site, span, read = self._site, statement.span, self._read
        operands = printing.operands(statement)
        is_plain = isinstance(statement, m.Declare | m.Assign | m.Return) and all(
            span.start < part.span.start or part.span.end < span.end - 1 for part in operands
        )
        if isinstance(statement, m.Declare) and operands:
            is_plain = is_plain and self._text.before(operands[0].span.start)[-1] == "="
        if not (is_plain and printing.shows_operands(statement)):
            self._forget(statement)
            return []
        self._forget(tuple(operands))
        values = [read.value(part, bool(part.span.file)) for part in operands]
        changes = [c for pair in zip(operands, values, strict=True) for c in self._changes(*pair)]
        name, number = "", values[-1].number if values else None
        match statement:
            case m.Declare(variable):
                name = variable.name
            case m.Assign(m.Name(name), operator=symbol):
                if symbol:
                    whole = assigned(statement)
                    number = read.value(whole, False).number if whole else None
                if is_whole and number is not None and number == read.numbers.get(name):
                    return [layout.removal(self._text, span.start, span.end)]
        if name:
            read.numbers[name] = number if site.scope.is_local(name) else None
            self.indices += [statement] * (is_whole and read.numbers[name] is not None)
        return changes

    def _if(self, statement: m.If, is_sure: bool) -> list[Replacement]:
        read, code, span = self._read, self._text.code, statement.span
        self._forget(statement.condition)
        test, holds = read.truth(statement.condition)
        if holds is None:
            earlier = dict(read.numbers)
            found = self._block(statement.then, is_sure=False)
            after_then, read.numbers = read.numbers, earlier
            found += self._block(statement.otherwise, is_sure=False)
            read.numbers = {k: v for k, v in read.numbers.items() if after_then.get(k) == v}
            return self._changes(statement.condition, test) + found
        start = self._text.following(self._head(statement) or 0)
        end = self._end_of(start, statement.then)
        if not holds and (other := ELSE.match(code, end)):
            start = self._text.following(other.end())
            end = self._end_of(start, statement.otherwise)
        elif not holds:
            return [layout.removal(self._text, span.start, span.end)]
        branch = statement.then if holds else statement.otherwise
        return [self._unwrapped(statement, start, end, self._block(branch, is_sure), branch)]

    def _end_of(self, start: int, branch: m.Body) -> int:
        if self._text.code[start] == "{":
            return self._text.closing(start, "{") + 1
        return max((s.span.end for s in branch), default=self._text.code.index(";", start) + 1)

    def _unwrapped(
        self, statement: m.If, start: int, end: int, inner: list[Replacement], branch: m.Body
    ) -> Replacement:
        """The branch from `start` to `end`, in place of the whole statement."""
        text, span = self._text, statement.span
        first = min([start, *(at for at, _, _ in inner)])
        new = layout.spliced(
            text.text, first, max([end, *(at for _, at, _ in inner)]), inner
        ).strip(written.SPACE)
        if not written.blanked(new).strip("{}; \t\r\n"):
            return layout.removal(text, span.start, span.end)
        margin, own = (
            text.indentation(span.start),
            text.indentation(start),
        )
        declared = {written_name(s.variable.name) for s in branch if isinstance(s, m.Declare)}
        declared -= {written_name(s.variable.name) for s in branch if isinstance(s, m.For)}
        loop = self._site.loop.span
        elsewhere = text.code[loop.start : span.start] + text.code[span.end : loop.end]
        is_in_block = text.is_in_block(span.start)
        if new[0] == "{" and is_in_block and not declared & self._site.words(elsewhere):
            lines = re.match(r"\{[ \t]*\r?\n\s*?([ \t]*)(?=\S)", new)
            own = lines[1] if lines else text.indentation(branch[0].span.start)
            new = new[1:-1].strip(written.SPACE)
            if "//" in new.rpartition("\n")[2] and written.blanked(text.rest(span.end)).strip():
                new += text.newline
        elif new[0] == "{" and not is_in_block:
            head = text.previous(span.start)
            if not text.text[head : span.start].strip():
                margin = text.indentation(head)
                return head, span.end, " " + layout.reindented(new, own, margin)
        return span.start, span.end, layout.reindented(new, own, margin)

    def _for(self, loop: m.For) -> list[Replacement]:
        name, found = re.escape(written_name(loop.variable.name)), []
        ends: list[Polynomial | None] = []
        for end, lead in ((loop.start, rf"\b{name}\s*="), (loop.stop, rf";\s*{name}\s*[<>]=?")):
            is_typed = (
                loop.span.start < end.span.start < end.span.end < loop.span.end
                and re.search(rf"{lead}$", self._text.before(end.span.start))
                and self._text.code[self._text.following(end.span.end)] == ";"
                and is_plain_value(end)
            )
            value = self._read.value(end) if is_typed else printing.Value(None)
            found += self._changes(end, value)
            ends.append(value.number)
            self._forget(loop)
        (start, stop), step = ends, build.whole(loop.step) or 0
        if stop is not None and is_unsigned(loop.stop.type) and not self._assumptions.assume(stop):
            stop = None
        if stop is not None and not loop.inclusive:
            stop -= 1 if step > 0 else -1
        if step and type_name(loop.variable.type).endswith(("32", "64")):
            self._enter(loop.variable)
        low, high = (start, stop) if step > 0 else (stop, start)
        self._assumptions.windows.append(Window(loop, low, high))
        found += self._pass(loop.body)
        self._assumptions.windows.pop()
        self._forget(loop)
        return found

    def _while(self, loop: m.While) -> list[Replacement]:
        mark, span = len(self._assumptions.made), loop.span
        self._forget(loop.condition)
        is_plain = loop.tests_first and self._site.code(loop).startswith("while")
        if is_plain and self._read.truth(loop.condition)[1] is False:
            return [layout.removal(self._text, span.start, span.end)]
        del self._assumptions.made[mark:]
        self._forget(loop)
        found = self._pass(loop.body)
        self._forget(loop)
        return found
