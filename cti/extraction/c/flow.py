"""How a loop shares variables with the function around it."""

from collections.abc import Iterator

from cti.extraction.c import usage
from cti.source.c.libclang import Cursor

LOOPS = ("FOR_STMT", "WHILE_STMT", "DO_STMT", "CXX_FOR_RANGE_STMT")
BRANCHES = ("IF_STMT", "SWITCH_STMT", "CONDITIONAL_OPERATOR", "CXX_TRY_STMT", *LOOPS)
ONLY_READING = ("UNEXPOSED_EXPR", "CXX_UNARY_EXPR")
"""The first is libclang's name for the conversion of a variable to its value."""


def variable_of(cursor: Cursor) -> Cursor | None:
    target = cursor.referenced if cursor.kind == "DECL_REF_EXPR" else None
    return target if target and target.kind in ("VAR_DECL", "PARM_DECL") else None


def uses(
    code: Cursor, parent: Cursor | None = None
) -> Iterator[tuple[Cursor, Cursor, Cursor | None]]:
    """Each use of a variable, the variable, and what is around the use but for parentheses."""
    if variable := variable_of(code):
        yield code, variable, parent
    for child in code.children:
        yield from uses(child, parent if code.kind == "PAREN_EXPR" else code)


def written(code: Cursor) -> set[int]:
    return {v.key for _, v, around in uses(code) if not around or around.kind not in ONLY_READING}


def kept_addresses(code: Cursor, parent: Cursor | None = None) -> Iterator[int]:
    """Variables that get another name: their address or a reference goes to more than a call."""
    is_address = code.kind == "UNARY_OPERATOR" and code.operator == "&"
    is_reference = code.kind == "VAR_DECL" and code.type.kind.endswith("REFERENCE")
    if is_reference or (is_address and parent and parent.kind != "CALL_EXPR"):
        yield from (v.key for v in map(variable_of, code.children) if v)
    for child in code.children:
        is_cast = code.kind in ("UNEXPOSED_EXPR", "CSTYLE_CAST_EXPR", "PAREN_EXPR")
        yield from kept_addresses(child, parent if is_cast else code)


def lent(code: Cursor, loop: Cursor) -> Iterator[int]:
    """Variables that the program's other code could keep an address of, or that a lambda uses."""
    if code.kind == "LAMBDA_EXPR":
        yield from (variable.key for _, variable, _ in uses(code))
    elif code.kind == "CALL_EXPR" and may_run_own_code(code):
        yield from (key for argument in code.children for key in kept_addresses(argument, argument))
        yield from (variable.key for variable in map(variable_of, code.children) if variable)
    if code is not loop:
        yield from (key for child in code.children for key in lent(child, loop))


def may_run_own_code(code: Cursor) -> bool:
    target = code.referenced if code.kind == "CALL_EXPR" else None
    return code.kind == "CALL_EXPR" and (
        not target or not target.is_library or code.name == "operator()"
    )


def returns(code: Cursor) -> bool:
    is_own = code.kind != "LAMBDA_EXPR"
    return code.kind == "RETURN_STMT" or (is_own and any(map(returns, code.children)))


def read_before_set(loop: Cursor, variables: set[int]) -> set[int]:
    flow = _Flow(None, variables)
    flow.through(loop, set(variables))
    return flow.read


def read_afterwards(body: Cursor, loop: Cursor, variables: set[int]) -> set[int]:
    if any(cursor.kind == "LABEL_STMT" for cursor in usage.walk(body)):
        return set(variables)
    flow = _Flow(loop, variables)
    flow.through(body, set())
    return flow.read


class _Flow:
    """Finds reads of stale variables. Passing the loop makes them stale; setting one ends that."""

    def __init__(self, loop: Cursor | None, variables: set[int]) -> None:
        self._loop, self._variables = loop, variables
        self.read: set[int] = set()

    def through(self, code: Cursor, stale: set[int]) -> set[int]:
        children = code.children
        if code is self._loop:
            return set(self._variables)
        if (variable := variable_of(code)) and variable.key in stale:
            self.read.add(variable.key)
        symbol = code.operator if code.kind == "BINARY_OPERATOR" else None
        if symbol == "=" and (variable := variable_of(children[0])):
            return self.through(children[1], stale) - {variable.key}
        if code.kind in BRANCHES or symbol in ("&&", "||"):
            return self._through_branches(code, stale)
        entered = stale
        for child in children:
            is_label = child.kind in ("CASE_STMT", "DEFAULT_STMT", "LABEL_STMT")
            stale = self.through(child, stale | entered if is_label else stale)
        return stale - {code.key} if code.kind == "VAR_DECL" else stale

    def _through_branches(self, code: Cursor, stale: set[int]) -> set[int]:
        first, *others = code.children
        is_loop = code.kind in LOOPS
        runs_once = code.kind == "FOR_STMT" and len(others) == 3
        if runs_once or not (is_loop or code.kind == "CXX_TRY_STMT"):
            stale = self.through(first, stale)
        else:
            others.insert(0, first)
        may_be_left_early = is_loop or code.kind == "SWITCH_STMT"
        if may_be_left_early and self._holds_loop(code):
            stale = stale | self._variables
        return stale.union(*(self.through(other, stale) for other in others))

    def _holds_loop(self, code: Cursor) -> bool:
        loop = self._loop
        return loop is not None and code.span.start <= loop.span.start < code.span.end
