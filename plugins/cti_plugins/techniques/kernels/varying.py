"""Which of a kernel's variables and statements differ between the items of one work-item."""

from collections.abc import Iterator

from cti.source import builtins, tree
from cti.source import model as m
from cti.source.loops import effects
from cti.source.loops.scope import written_name
from cti_plugins.techniques.kernels import blocks
from cti_plugins.techniques.kernels.blocks import Typed
from cti_plugins.techniques.kernels.items import Items, defines
from cti_plugins.techniques.kernels.kernel import Kernel
from cti_plugins.techniques.kernels.uses import Uses
from cti_plugins.techniques.outcomes import RefusedError


class Varying:
    """Variables go by their spelling, since their copies are made by renaming in the text."""

    def __init__(self, kernel: Kernel, items: Items) -> None:
        self._uses = kernel.uses
        self._outputs = _outputs(kernel, self._uses)
        self.names = {items.name}
        count = 0
        while count < (count := len(self.names)):
            for nodes in (*((node,) for node in items.before), *self._pieces(items.rest)):
                if self.differs(*nodes):
                    self.names |= self.sets(*nodes)
        outside = (*kernel.function.parameters, *(one.variable for one in kernel.program.globals))
        taken = kernel.macro_words | {written_name(variable.name) for variable in outside}
        if taken & (self.names | {"##"}):
            raise RefusedError("a variable cannot be told from others by its name")

    def differs(self, *nodes: m.Node) -> bool:
        named = (n for n in tree.walk(nodes) if isinstance(n, m.Name | m.Variable))
        return self.touches(*nodes) or any(written_name(n.name) in self.names for n in named)

    def touches(self, *nodes: m.Node) -> bool:
        """Whether they name memory that the kernel writes."""
        return any(name.name in self._outputs for name in tree.find(nodes, m.Name))

    def stores(self, *nodes: m.Node) -> bool:
        return any(use.is_behind and use.effect == "write" for use in self._uses(*nodes))

    def sets(self, *nodes: m.Node) -> set[str]:
        """The variables that they declare or change, of those that outlive them."""
        declared = {variable.name for variable in tree.find(nodes, m.Variable)}
        changed = self._uses.changed(*nodes)
        is_declaration = all(isinstance(node, m.Declare) for node in nodes)
        return set(map(written_name, changed | declared if is_declaration else changed - declared))

    def shared(self, statement: Typed) -> m.For | m.If | None:
        """A loop or a test that goes the same way for all items, so that one serves them all."""
        *start, last = statement.nodes
        match last:
            case m.For(counter, first, stop, step, body) if not any(effects.leaving(body)):
                header: m.Body = (*start, counter, first, stop, step)
            case m.If(condition, _, ()) if not start and tree.find(last, m.For):
                header = (condition,)
            case _:
                return None
        return None if self.differs(*header) else last

    def _pieces(self, body: m.Body) -> Iterator[m.Body]:
        """The parts that are either copied whole or not at all."""
        for statement in blocks.statements(body):
            if around := self.shared(statement):
                yield from self._pieces(around.body if isinstance(around, m.For) else around.then)
            elif statement.declarations:
                yield from ((node,) for node in statement.nodes)
            else:
                yield statement.nodes


def _outputs(kernel: Kernel, uses: Uses) -> set[str]:
    """The pointers into arrays that the kernel writes, which must be all that it writes."""
    changed = uses.changed(*kernel.program.functions.values())
    if any(one.variable.name in changed for one in kernel.program.globals):
        raise RefusedError("it changes a global variable")
    for node in kernel.nodes():
        match node:
            case m.Builtin(name) if name in builtins.MEMORY | builtins.OUTPUT:
                raise RefusedError(f"it calls {name}")
            case m.Element(type=m.Pointer()) | m.Field(type=m.Pointer()) | m.Call(type=m.Pointer()):
                raise RefusedError("it has pointers that CTI does not follow")
            case m.Name(type=m.Pointer(), is_global=True):
                raise RefusedError("it has pointers that CTI does not follow")
    entry = kernel.function
    outputs = {one.name for one in entry.parameters if uses.writes_behind(entry, one.name)}
    for node in tree.walk(entry.body):
        defined = defines(node) if isinstance(node, m.Declare | m.Assign) else None
        if defined and isinstance(defined[0].type, m.Pointer):
            root = tree.root_name(defined[1]) if defined[1] else None
            if isinstance(node, m.Assign) or not root or not isinstance(root.type, m.Pointer):
                raise RefusedError("it has pointers that CTI does not follow")
            if root.name in outputs:
                outputs.add(defined[0].name)
    return outputs
