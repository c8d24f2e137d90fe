"""Whether a kernel computes the same in groups of another shape, and so in a larger launch."""

import re
from collections.abc import Iterable, Iterator

from cti.source import build, tree
from cti.source import model as m
from cti.source.loops.written import Text
from cti.source.program import Program
from cti_plugins.techniques.kernels.items import MIRRORED, defines
from cti_plugins.techniques.kernels.kernel import without_other_kernels

KNOWS_ITS_GROUP = re.compile(
    r"\b(__local|__shared__|barrier|reqd_work_group_size|__launch_bounds__|cooperative_groups"
    r"|__(sync|shfl|ballot|match|reduce|activemask)\w*|__(any|all)(_sync)?|warpSize"
    r"|\w*(sub|work)_group_\w+|get_(enqueued_local_size|(local|global)_linear_id))\b"
)


def ignores_its_group(program: Program, texts: Iterable[Text]) -> bool:
    """One whose work-items cooperate, or ask for their place in a group, was written for it."""
    own = (without_other_kernels(text, program) for text in texts)
    if program.problems or any(map(KNOWS_ITS_GROUP.search, own)):
        return False
    if program.signature and any(one.is_local for one in program.signature.parameters):
        return False
    return not any(
        isinstance(node, m.Barrier)
        or (isinstance(node, m.Variable) and node.storage == "shared")
        or (isinstance(node, m.WorkItem) and not node.query.startswith("global"))
        for node in tree.walk(_functions(program))
    )


def can_be_resized(program: Program, dimension: int) -> bool:
    """Whether it tests its id against a limit, and takes the launch's size only as a stride."""
    functions = _functions(program)
    return any(_is_limited(function, dimension) for function in functions) and all(
        _only_strides(function, dimension) for function in functions
    )


def _functions(program: Program) -> tuple[m.Function, ...]:
    """With CUDA's `gridDim.x * blockDim.x` as the launch's size."""

    def folded(node: m.Node) -> m.Node:
        match node:
            case m.Binary("*", m.WorkItem(one, d), m.WorkItem(other, e), of) if d == e:
                if {one, other} == {"num_groups", "local_size"}:
                    return m.WorkItem("global_size", d, of)
        return node

    return tree.transform(tuple(program.functions.values()), folded)


def _is_limited(function: m.Function, dimension: int) -> bool:
    indices: set[str] = set()

    def follows(value: m.Node) -> bool:
        if isinstance(value, m.Name):
            return value.name in indices
        is_sum = isinstance(value, m.Binary | m.Unary | m.Cast)
        return _asks(value, "global_id", dimension) or (
            is_sum and any(map(follows, tree.children(value)))
        )

    for node in tree.walk(function.body):
        match node:
            case m.Declare(m.Variable(name), value) | m.Assign(m.Name(name), value, _, None):
                if value and follows(value):
                    indices.add(name)
            case m.For(_, start, stop) if follows(start) and not follows(stop):
                return True
            case m.Binary(symbol, left, right) if symbol in MIRRORED:
                is_lower_edge = any(build.whole(side) in (0, 1) for side in (left, right))
                if follows(left) != follows(right) and not is_lower_edge:
                    return True
    return False


def _only_strides(function: m.Function, dimension: int) -> bool:
    names: set[str] = set()
    harmless: set[int] = set()
    for name, value in _definitions(function):
        if _asks(tree.uncast(value), "global_size", dimension):
            names.add(name.name)
            harmless |= {id(name), id(tree.uncast(value))}
    for loop in tree.walk(function.body):
        if isinstance(loop, m.For):
            harmless.add(id(tree.uncast(loop.step)))
        elif isinstance(loop, m.While):
            steps = tree.find((*loop.advance, *loop.body), m.Assign)
            harmless |= {
                id(tree.uncast(step.value))
                for step in steps
                if step.operator == "+" and step.target in tree.walk(loop.condition)
            }
    return all(
        id(node) in harmless
        for node in tree.walk(function.body)
        if _asks(node, "global_size", dimension)
        or (isinstance(node, m.Name) and node.name in names)
    )


def _definitions(function: m.Function) -> Iterator[tuple[m.Name, m.Expression]]:
    for node in tree.walk(function.body):
        if isinstance(node, m.Declare | m.Assign) and (found := defines(node)) and found[1]:
            yield found[0], found[1]


def _asks(node: m.Node, query: m.Query, dimension: int) -> bool:
    return isinstance(node, m.WorkItem) and (node.query, node.dimension) == (query, dimension)
