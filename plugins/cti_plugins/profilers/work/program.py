"""A codelet as a C program that makes one call and counts its work."""

import math
from collections.abc import Iterator

from cti.codelet.codelet import Codelet
from cti.source import build, tree
from cti.source import model as m
from cti.source.analysis import layout
from cti.source.analysis.flops import is_float
from cti.source.program import Program
from cti_plugins.profilers.work import sweeps
from cti_plugins.profilers.work.expressions import Expressions, identifier

# For `extern __shared__` arrays, whose size the launch gives: more than any device has.
DYNAMIC_SHARED_BYTES = 1 << 20
# Sampling a shorter loop costs more than running it.
MIN_SWEEP = 24


def floats_steer(program: Program) -> bool:
    """Whether a floating-point value could decide a branch or an address."""
    return any(map(_leaks_float, _nodes(program)))


def text(codelet: Codelet, program: Program, keeps_floats: bool) -> str:
    printer = Printer(program, keeps_floats)
    functions = program.functions.values()
    code = [
        *(printer.storage(d.variable, is_global=True) for d in program.globals),
        *(f"{printer.head(function)};" for function in functions),
        *(line for function in functions for line in printer.function(function)),
        *printer.call(codelet),
    ]
    has_barriers = any(isinstance(node, m.Barrier) for node in _nodes(program))
    launch = ["launch.h"] * (not codelet.manifest.is_native)
    headers = ["counting.h", "sweeps.h", *launch, "library.h"]
    preamble = [
        *["#define BARRIERS"] * has_barriers,
        *(f'#include "{header}"' for header in headers),
        *(f"typedef {of} {name};" for name, of in printer.c.typedefs.items()),
    ]
    return "\n".join([*preamble, *code, ""])


def _pointers(codelet: Codelet) -> Iterator[str]:
    places = {array.name: at for at, array in enumerate(codelet.arrays)}
    for array in codelet.arrays:
        for at, target, further in array.pointers:
            holder = f"arrays[{places[array.name]}] + {at}"
            yield f"AT(char *, {holder}) = arrays[{places[target]}] + {further};"


class Printer:
    def __init__(self, program: Program, keeps_floats: bool) -> None:
        self._program, self._keeps_floats = program, keeps_floats
        self.c = Expressions(program, keeps_floats)

    def head(self, function: m.Function) -> str:
        parameters = (
            f"{'char *' if p.by_reference else self.c.type(p.type)} {identifier(p.name)}"
            for p in function.parameters
        )
        return f"static {self.c.type(function.returns)} f_{function.name}({', '.join(parameters)})"

    def function(self, function: m.Function) -> Iterator[str]:
        self.c.parameters = {parameter.name: parameter for parameter in function.parameters}
        yield self.head(function) + " {"
        for parameter in function.parameters:
            if build.is_integer(parameter.type):
                of, name = self.c.type(parameter.type), identifier(parameter.name)
                value = f"AT({of}, {name})" if parameter.by_reference else name
                yield f"{of} {name}__first = {value};"
        yield from self._block(function.body)
        yield f"return ({self.c.type(function.returns)}){{0}}; }}"
        self.c.parameters = {}

    def storage(self, variable: m.Variable, is_global: bool = False) -> str:
        """Groups run one at a time, so what one shares can be static."""
        name, of = identifier(variable.name, is_global), variable.type
        lasting = "static " if is_global or variable.storage != "private" else ""
        if not isinstance(of, m.Array):
            return f"{lasting}{self.c.type(of)} {name} = {{0}};"
        size = self.c.extent(layout.size_bytes(of))
        if lasting and of.dimensions[0].extent is None:
            size = str(DYNAMIC_SHARED_BYTES)
        return f"{lasting}_Alignas(16) char {name}[{size} > 0 ? {size} : 1];"

    def call(self, codelet: Codelet) -> Iterator[str]:
        entry = self._program.functions[self._program.entry or ""]
        values = list(self._arguments(codelet, entry))
        yield from (f"static {of} argument{at};" for at, (of, _) in enumerate(values))
        passed = ", ".join(
            f"(char *)&argument{at}" if p.by_reference and of != "char *" else f"argument{at}"
            for at, (p, (of, _)) in enumerate(zip(entry.parameters, values, strict=True))
        )
        yield f"static void work_item(void) {{ f_{entry.name}({passed}); }}"
        yield "static void call(void) {"
        yield from _pointers(codelet)
        yield from (f"argument{at} = {value};" for at, (_, value) in enumerate(values))
        yield from (self._start(declared, is_global=True) for declared in self._program.globals)
        yield from self._constants(codelet)
        yield "flops = 0;"
        if codelet.manifest.is_native:
            yield "work_item(); }"
            return
        total, group = codelet.launch()
        # The runtime would choose a group's shape, so any that divides the launch is right.
        group = group or (math.gcd(total[0], 64), *(1 for _ in total[1:]))
        groups = tuple(n // g for n, g in zip(total, group, strict=True))
        triples = (", ".join(map(str, (*extents, 1, 1)[:3])) for extents in (groups, group))
        yield "launch((Triple){{{}}}, (Triple){{{}}}); }}".format(*triples)

    def _constants(self, codelet: Codelet) -> Iterator[str]:
        known = {declared.variable.name for declared in self._program.globals}
        for at, array in enumerate(codelet.arrays):
            if array.memory == "constant" and array.name in known:
                name, size = identifier(array.name, True), codelet.size_bytes(array)
                least = f"sizeof {name} < {size} ? sizeof {name} : {size}"
                yield f"memcpy(&{name}, arrays[{at}], {least});"

    def _arguments(self, codelet: Codelet, entry: m.Function) -> Iterator[tuple[str, str]]:
        """The type and the value of each."""
        given = dict(zip((p.name for p in entry.parameters), codelet.manifest.passed, strict=False))
        for parameter in entry.parameters:
            of = self.c.type(parameter.type)
            if parameter.extent_of:
                name, dimension = parameter.extent_of
                yield of, str(codelet.shape(given[name])[dimension])
            elif not (argument := given[parameter.name]).is_array:
                yield of, self.c(m.Constant(codelet.value(argument), m.Number(argument.type)))
            elif argument.memory == "value" and not codelet.manifest.is_native:
                yield of, f"AT({of}, arrays[{codelet.arrays.index(argument)}])"
            else:
                value, shape = f"arrays[{codelet.arrays.index(argument)}]", codelet.shape(argument)
                levels = layout.row_levels(parameter.type)
                row_bytes = argument.dtype.itemsize * math.prod(shape[levels:])
                for level in range(levels, 0, -1):
                    value = f"row_pointers({value}, {math.prod(shape[:level])}, {row_bytes})"
                    row_bytes = layout.POINTER_BYTES * shape[level - 1]
                yield "char *", value

    def _block(self, body: m.Body) -> Iterator[str]:
        yield "{"
        for statement in body:
            yield from self._statement(statement)
        yield "}"

    def _statement(self, statement: m.Statement) -> Iterator[str]:
        c = self.c
        match statement:
            case m.Declare(variable):
                yield self.storage(variable)
                once = "static int done; if (!done) done = 1, " * (variable.storage == "static")
                yield f"{{ {once}({{ {self._start(statement)} }}); }}"
            case m.For():
                yield from self._for(statement)
            case m.While(condition, body, advance, tests_first):
                after = " ".join(self._block(advance))
                yield f"for (int skips = {int(not tests_first)}; skips || {c(condition)}; "
                yield f"skips = 0, ({{ {after} }}))"
                yield from self._block(body)
            case m.If(condition, then, otherwise):
                yield f"if ({c(condition)})"
                yield from self._block(then)
                yield "else"
                yield from self._block(otherwise)
            case m.Break():
                yield "break;"
            case m.Continue():
                yield "continue;"
            case m.Goto(label):
                yield f"goto l_{label};"
            case m.Label(name):
                yield f"l_{name}:;"
            case m.Return(value):
                yield f"return {c(value) if value else 0};"
            case m.Barrier():
                yield "barrier();"
            case _:
                yield f"{c(statement)};"

    def _for(self, loop: m.For) -> Iterator[str]:
        c, equal = self.c, "=" * loop.inclusive
        at = f"AT({c.type(loop.variable.type)}, {c.address(loop.variable)})"
        yield f"{at} = {c(loop.start)};"
        end, step = c(loop.stop), c(loop.step)
        if not self._keeps_floats and sweeps.is_sweep(loop):
            # The last iteration is left to the loop itself, which gives variables their end values.
            yield f"{{ int64 step = {step}, gap = (int64){end} - (int64){at};"
            yield f"int64 trips = step ? (gap - {int(not loop.inclusive)} * sign(step)) / step : 0;"
            yield f"if (trips >= {MIN_SWEEP}) {{ uint64 flops_before = flops;"
            yield "#define touch sample_touch"
            yield f"for (int trip = 0; trip < 2; trip++, {at} += step)"
            yield from self._block(loop.body)
            yield "#undef touch"
            yield f"extrapolate(trips, flops_before); {at} += (trips - 2) * step; }} }}"
        test = f"(int64){step} > 0 ? {at} <{equal} {end} : {at} >{equal} {end}"
        yield f"for (; {test}; {at} += {step})"
        yield from self._block(loop.body)

    def _start(self, declared: m.Declare, is_global: bool = False) -> str:
        variable = declared.variable
        if declared.value is None:
            return ""
        name = identifier(variable.name, is_global)
        clear = f"__builtin_memset(&{name}, 0, sizeof {name});"
        return f"{clear} {self.c.fill(f'(char *)&{name}', variable.type, declared.value)}"


def _nodes(program: Program) -> Iterator[m.Node]:
    return tree.walk((*program.globals, *program.functions.values()))


def _leaks_float(node: m.Node) -> bool:
    match node:
        case m.If(condition) | m.While(condition) | m.Select(condition):
            return is_float(condition.type)
        case m.Builtin("memcpy" | "memmove"):
            return True
        case m.Cast(operand, m.Pointer()) if not isinstance(operand, m.Builtin):
            before, after = tree.element_type(operand.type), tree.element_type(node.type)
            return is_float(before) != is_float(after)
        case m.Unary() | m.Binary() | m.Cast() | m.Builtin() | m.Assign():
            operands = (part for part in tree.children(node) if isinstance(part, m.Expression))
            return not is_float(node.type) and any(is_float(part.type) for part in operands)
    return False
