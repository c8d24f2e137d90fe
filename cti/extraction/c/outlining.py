"""Making a function of a loop, with parameters for the variables that it shares."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence

from cti.extraction.c import flow, placing, spelling, usage
from cti.extraction.c.contents import Lines, Loop, Uses
from cti.extraction.c.sharing import Sharing
from cti.extraction.obstacles import CannotOutlineError
from cti.source import typed
from cti.source.c import text
from cti.source.c.libclang import Cursor
from cti.source.edits import Edit

MAX_DEPTH = 3
PLAIN_DECLARATION = re.compile(r"([\w ]+?\s+)(\w+(\s*,\s*\w+)*);")
PARALLEL = re.compile(r"omp\s+parallel\b")


def loops(
    function: Cursor, body: Cursor, language: str, sampled: Collection[int] | None
) -> Iterator[Loop]:
    """Each comes before those in it. What lies in a parallel region cannot leave that.

    Outlining takes most of a source's time, so only loops with a `sampled` line get their edits.
    """

    def search(code: Cursor, depth: int) -> Iterator[Loop]:
        for child in code.children:
            is_loop = child.kind in flow.LOOPS
            is_block = is_loop or child.kind == "COMPOUND_STMT"
            is_parallel = is_block and any(map(PARALLEL.match, text.pragmas_above(child.span)))
            is_site = (is_loop or is_parallel) and child.span.file == function.span.file
            if is_site:
                yield _Outliner(function, body, child, language).loop(sampled)
            if not is_parallel and child.kind != "LAMBDA_EXPR" and depth + is_site < MAX_DEPTH:
                yield from search(child, depth + is_site)

    return search(body, 0)


class _Outliner:
    def __init__(self, function: Cursor, body: Cursor, loop: Cursor, language: str) -> None:
        self._function, self._body, self._loop, self._is_c = function, body, loop, language == "c"
        self._file = loop.span.file
        self._source = spelling.source(self._file)
        self._start = spelling.start_with_pragmas(self._file, loop.span.start)
        is_closed = text.of(loop.span).endswith((b"}", b";"))
        self._end = (loop.span if is_closed else text.with_semicolon(loop.span)).end
        self._sharing = Sharing(function, body, loop, self._start, self._end, self._is_c)
        self._name = f"{re.sub(r'[^0-9A-Za-z_]', '_', function.name)}_loop_{loop.span.line}"

    def loop(self, sampled: Collection[int] | None) -> Loop:
        first = self._loop.span.line - self._source.count("\n", self._start, self._loop.span.start)
        lines = Lines(self._file, self._start, self._end, first, text.last_line(self._loop.span))
        if sampled is not None and not any(lines.first <= n <= lines.last for n in sampled):
            return Loop(lines, Uses(), False, self._name, (), "No sample fell in it.")
        edits: tuple[Edit, ...] = ()
        obstacle = None
        try:
            edits = tuple(self._edits())
        except CannotOutlineError as error:
            obstacle = f"It cannot become a function, since {error}. Move it into one yourself."
        except (IndexError, ValueError) as error:  # Macros can give a tree that fits no text.
            obstacle = f"CTI cannot follow its text ({error}). Move it into a function yourself."
        return Loop(lines, usage.of(self._loop), self._only_repeats(), self._name, edits, obstacle)

    def _only_repeats(self) -> bool:
        """A loop over time steps or trials, whose counter the loops in it do not use."""
        if self._loop.kind != "FOR_STMT":
            return self._loop.kind in ("WHILE_STMT", "DO_STMT")
        *head, body = self._loop.children
        records = {v.key for v in self._sharing.variables if v.type.kind == "RECORD"}
        counters = {key for part in head for key in flow.written(part)} - records
        inner = (c for c in usage.walk(body) if c.kind in flow.LOOPS)
        return not any(v.key in counters for c in inner for _, v, _ in flow.uses(c))

    def _edits(self) -> Iterator[Edit]:
        self._sharing.check()
        parameters, arguments, before, after, own, by_address = [], [], [], [], [], []
        for variable in self._sharing.variables:
            name, declared = variable.name, self._declared(variable)
            match self._sharing.way_of(variable):
                case "constant":
                    before.append(f"{declared} = {self._text(variable.initializer)};")
                case "extern":
                    before.append(f"extern {declared};")
                case "own":
                    before.append(f"{declared};")
                    own.append(variable)
                case "value":
                    parameters.append(declared)
                    arguments.append(name)
                case "reference":
                    is_array = "[" in variable.written_type
                    reference = f"(&{name})" if is_array else f"&{name}"
                    parameters.append(re.sub(rf"\b{name}\b(?=\[|$)", reference, declared, count=1))
                    arguments.append(name)
                case "address":
                    parameters.append(spelling.declared(variable.written_type, f"*{name}"))
                    arguments.append(f"&{name}")
                    by_address.append(variable)
                case "in and out":
                    parameters.append(spelling.declared(variable.written_type, f"*{name}_at"))
                    arguments.append(f"&{name}")
                    before.append(f"{declared} = *{name}_at;")
                    after.append(f"*{name}_at = {name};")
        if before:
            before.append("")
        yield from self._moves(parameters, arguments, before, after, by_address)
        yield from self._removals(own)

    def _moves(
        self,
        parameters: Sequence[str],
        arguments: Sequence[str],
        before: Sequence[str],
        after: Sequence[str],
        by_address: Sequence[Cursor],
    ) -> Iterator[Edit]:
        source = self._source
        margin = spelling.margin(source, self._loop.span.start)
        step = spelling.margin(source, self._body.children[0].span.start)
        step = step.removeprefix(spelling.margin(source, self._function.span.start)) or "    "
        start = self._start - len(spelling.margin(source, self._start))
        is_first = not source[start : self._start].strip() and source[start - 1] == "\n"
        start = start if is_first else self._start
        moved = ("" if is_first else margin) + self._through_pointers(start, by_address)
        lines = [
            step + line.removeprefix(margin)
            if line.startswith(margin) and line[:1] not in ("#", "")
            else line
            for line in moved.replace("\r\n", "\n").split("\n")
        ]
        inside = [
            *(step + line if line else line for line in before),
            *lines,
            *(step + line for line in after),
        ]
        call = spelling.wrapped(f"{margin}{self._name}(", arguments, ");")
        call = typed.with_line_ends_of(source, call if is_first else call.lstrip())
        parameters = parameters or ["void"] * self._is_c
        yield from placing.new_function(self._function, self._name, parameters, inside)
        yield Edit(self._file, start, self._end, call)

    def _through_pointers(self, start: int, structs: Sequence[Cursor]) -> str:
        keys, parts, done = {variable.key for variable in structs}, [], start
        uses = {use.span.start: v.name for use, v, _ in flow.uses(self._loop) if v.key in keys}
        for at, name in sorted(uses.items()):
            end = at + len(name)
            if self._source[at:end] != name:
                raise CannotOutlineError(f"a macro in it uses the struct {name}")
            if self._source[end] == ".":
                parts += [self._source[done:end], "->"]
                end += 1
            elif re.search(r"[(,=]\s*&$", self._source[max(at - 9, 0) : at]):
                parts += [self._source[done : at - 1], name]
            else:
                parts += [self._source[done:at], f"(*{name})"]
            done = end
        return "".join([*parts, self._source[done : self._end]])

    def _removals(self, own: Sequence[Cursor]) -> Iterator[Edit]:
        """Of the declarations that only the loop needed."""
        outside = text.content(self._file)
        outside = (
            outside[self._body.span.start : self._start] + outside[self._end : self._body.span.end]
        )
        counts = Counter(usage.WORD.findall(outside))
        gone = {variable.key for variable in own if counts[variable.name.encode()] == 1}
        for statement in (c for c in self._body.children if c.kind == "DECL_STMT"):
            names = [v.name for v in statement.children if v.key in gone and not v.initializer]
            start, end = statement.span.start, statement.span.end
            if not (names and (plain := PLAIN_DECLARATION.fullmatch(self._source, start, end))):
                continue
            if kept := [name for name in re.findall(r"\w+", plain[2]) if name not in names]:
                yield Edit(self._file, start, end, f"{plain[1]}{', '.join(kept)};")
            else:
                yield Edit(self._file, *spelling.whole_lines(self._source, start, end), "")

    def _declared(self, variable: Cursor) -> str:
        """With its extents as they are written, so that they follow their macros."""
        declared = spelling.declared(variable.written_type, variable.name)
        rest = self._source[variable.offset + len(variable.name) : variable.span.end]
        extents = re.match(r"\)?(\[[^\]\[=]+\])+", rest)
        can_name_them = self._is_c or not self._sharing.needs(variable)
        if extents and can_name_them and self._source.startswith(variable.name, variable.offset):
            return re.sub(r"\)?\[.*", lambda _: extents[0], declared, count=1)
        return declared

    def _text(self, code: Cursor | None) -> str:
        return self._source[code.span.start : code.span.end] if code else ""
