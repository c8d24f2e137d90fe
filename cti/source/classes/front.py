"""Finds the class with kernels in some sources, and its control functions."""

import dataclasses
from collections.abc import Iterable, Iterator, Sequence

from cti.errors import did_you_mean
from cti.source import build, tree
from cti.source import model as m
from cti.source.c import front
from cti.source.c.libclang import Cursor
from cti.source.classes import context, threads, written
from cti.source.classes.calling import ANY_KERNEL, KERNEL, Calls
from cti.source.classes.description import Class, Control, Declared, Kernel, Remark
from cti.source.classes.functions import Functions
from cti.source.classes.host import Host
from cti.source.request import Request

RECORDS = ("CLASS_DECL", "STRUCT_DECL", "CLASS_TEMPLATE")
MAX_LEVELS = 500
"""Of statements and expressions. Each term of a sum is one."""


def read(request: Request) -> Class:
    together = "".join(f'#include "{source}"\n' for source in request.sources)
    unit = front.parse(request, "sources.cpp", together.encode(errors="surrogateescape"))
    if unit.problems:
        return Class(problems=tuple(unit.problems))
    chosen = _choose(list(_classes(unit.cursors)), request)
    if isinstance(chosen, Remark):
        return Class(refusals=(chosen,))
    found = _Reader(chosen).describe(unit.cursors)
    too_deep = next(_too_deep(found.functions.values()), None)
    return Class(refusals=(too_deep,)) if too_deep else found


def _too_deep(functions: Iterable[m.Function]) -> Iterator[Remark]:
    pending: list[tuple[m.Node, int]] = [(function, 0) for function in functions]
    while pending:
        node, depth = pending.pop()
        if depth > MAX_LEVELS and node.span.file:
            reason = f"this has over {MAX_LEVELS} operators, or `else if`s, inside one another"
            yield Remark(node.span, f"{reason}. Split it into several statements.")
        pending += [(child, depth + 1) for child in tree.children(node)]


class _Reader:
    def __init__(self, declaration: Cursor) -> None:
        self._class = declaration
        self._functions = Functions(_family(declaration))
        self._calls = Calls(self._functions)
        self._kernels: dict[str, Kernel] = {}
        self._controls: dict[str, Control] = {}
        self._keys: dict[str, str] = {}
        self._bodies: list[Cursor] = []
        self._names = build.Names()
        self._refusals: list[Remark] = []
        self._warnings: list[Remark] = []

    def describe(self, tops: Sequence[Cursor]) -> Class:
        functions, own = self._functions, self._class
        current = [method for method in functions.methods if functions.overrider(method) is method]
        for method in current:
            if method.is_virtual and self._calls.launches(method):
                self._control(method)
        self._account_for(current)
        pieces, refusals = context.needed(tops, self._bodies, own.span.file)
        found = [*functions.functions.values(), *functions.constants.values()]
        spans = [node.span for node in tree.walk(tuple(found))]
        files = {span.file for span in (*spans, *(body.span for body in self._bodies))}
        return Class(
            own.name,
            own.qualified_name.rpartition("::")[0],
            own.span,
            self._constructors(),
            tuple(method.name for method in functions.methods if method.is_virtual),
            functions.needs_private,
            tuple(self._kernels.values()),
            tuple(self._controls.values()),
            tuple(pieces),
            functions.functions,
            tuple(functions.members.values()),
            tuple(functions.constants.values()),
            tuple(functions.records.layouts),
            {file: written.content(file).decode("latin-1") for file in files if file},
            refusals=(*self._refusals, *refusals),
            warnings=tuple(self._warnings),
        )

    def _launched(self, call: Cursor) -> str | None:
        if (callee := self._calls.callee(call)) is None:
            return None
        if KERNEL.fullmatch(callee.name):
            return self._kernel(callee)
        if self._calls.is_per_thread(callee):
            fix = "Call it in a `for` loop over the thread ids, or make it a `kernel1D_` method"
            self._refuse(
                call, f"{callee.name} works for one thread id, and no loop gives it any. {fix}"
            )
        elif ANY_KERNEL.fullmatch(callee.name):
            fix = "Write it as a `kernel1D_`, `kernel2D_` or `kernel3D_` method"
            self._refuse(call, f"{callee.name} is a kind of kernel that has no translation. {fix}")
        return self._control(callee) if self._calls.launches(callee) else None

    def _kernel(self, method: Cursor) -> str | None:
        if (key := self._functions.function(method)) is None:
            self._refuse(method, self._functions.missing(method, m.VOID).reason)
        elif key not in self._kernels and (parts := KERNEL.fullmatch(method.name)):
            name, parameters = self._unique(parts[2]), written.parameters(method)
            self._kernels[key] = Kernel(
                key, name, method.name, int(parts[1]), parameters, method.is_const_method
            )
        return key

    def _control(self, method: Cursor) -> str:
        if method.identity in self._keys:
            return self._keys[method.identity]
        is_last = self._functions.overrider(method).identity == method.identity
        name = (
            method.name if is_last or not method.parent else f"{method.parent.name}_{method.name}"
        )
        self._keys[method.identity] = key = f"{name}/{len(self._keys)}"
        body = written.body(method.definition or method)
        assert body is not None
        loops = {}
        for found in threads.outline(self._functions, body, method, self._calls.is_per_thread):
            kernel = dataclasses.replace(found.kernel, name=self._unique(found.kernel.name))
            self._kernels[kernel.key] = kernel
            loops[found.loop.span] = found.launch, found.given
        host = Host(self._functions, self._launched, loops)
        host.visit(body)
        self._bodies.append(body)
        self._refusals += host.refusals
        self._controls[key] = Control(
            key,
            name,
            method.first_declaration.written_result_type,
            written.parameters(method),
            body.span,
            " const" * method.is_const_method + " noexcept" * ("noexcept" in method.type.spelling),
            method.is_virtual and is_last,
            tuple(host.launches),
            tuple(host.uses),
            tuple(host.algorithms),
            tuple(host.shared),
            tuple(host.ranges),
            tuple(host.on_host),
            tuple(host.out_of_reach),
        )
        return key

    def _account_for(self, methods: list[Cursor]) -> None:
        """Says what stays on the host, since a caller could not tell."""
        calls, used = self._calls, {kernel.written_name for kernel in self._kernels.values()}
        remarks = self._warnings if self._controls else self._refusals
        for method in methods:
            name, reason = method.name, ""
            if calls.launches_unseen(method) and method.identity not in self._keys:
                reason = f"{name} calls kernels and is not virtual, so no derived class can "
                reason += "replace it. Declare it `virtual`."
            elif calls.is_per_thread(method) and not calls.is_called(method):
                reason = f"no method calls {name} in a loop over its thread ids. Add a virtual "
                reason += f"{name}Block that does."
            elif KERNEL.fullmatch(name) and name not in used and self._controls:
                reason = f"no virtual method calls {name}, so it is not translated."
            remarks += [Remark(method.span, reason)] if reason else []
        if not self._controls and not self._refusals:
            fix = "Call them from a virtual method, and give the file or folder that defines it"
            self._refuse(self._class, f"nothing calls the kernels of {self._class.name}. {fix}")

    def _constructors(self) -> tuple[tuple[Declared, ...], ...]:
        parts = self._class.children
        declared = [part for part in parts if part.kind == "CONSTRUCTOR" and not part.copies]
        if any(
            part.kind == "USING_DECLARATION" and part.name == self._class.name for part in parts
        ):
            inherited = _family(self._class)[1].children
            declared += [
                part for part in inherited if part.kind == "CONSTRUCTOR" and not part.copies
            ]
        usable = [part for part in declared if part.is_public and not part.is_deleted]
        return (
            tuple(written.parameters(c, outside_class=True) for c in usable) if declared else ((),)
        )

    def _unique(self, name: str) -> str:
        return self._names.unique(name).replace("__", "_")

    def _refuse(self, cursor: Cursor, reason: str) -> None:
        self._refusals.append(Remark(cursor.span, f"{reason}."))


def _classes(cursors: Sequence[Cursor]) -> Iterator[Cursor]:
    for cursor in cursors:
        if cursor.kind in RECORDS and cursor.is_definition:
            yield cursor
        elif cursor.kind == "NAMESPACE" and cursor.name != "LiteMath":
            yield from _classes(cursor.children)


def _family(declaration: Cursor) -> list[Cursor]:
    bases = (p.type.declaration for p in declaration.children if p.kind == "CXX_BASE_SPECIFIER")
    return [declaration, *(older for base in bases for older in _family(base))]


def _choose(classes: list[Cursor], request: Request) -> Cursor | Remark:
    place = m.Span(request.sources[0], 1)
    found = [
        one
        for one in classes
        if any(ANY_KERNEL.fullmatch(part.name) for owner in _family(one) for part in owner.children)
    ]
    names = [one.name for one in found]
    if not found:
        fix = "Put each parallel loop into a method named kernel1D_…, kernel2D_… or kernel3D_…"
        return Remark(place, f"no class here has a kernel. {fix}.")
    if request.entry:
        found = [one for one in found if request.entry in (one.name, one.qualified_name)]
        if not found:
            known = f"These have some: {', '.join(names)}.{did_you_mean(request.entry, names)}"
            return Remark(place, f"no class named {request.entry} has kernels. {known}")
    bases = {base.identity for one in found for base in _family(one)[1:]}
    chosen, *others = [one for one in found if one.identity not in bases]
    if others:
        return Remark(
            place, f"several classes have kernels: {', '.join(names)}. Choose with --class."
        )
    if chosen.kind == "CLASS_TEMPLATE":
        return Remark(
            chosen.span, f"{chosen.name} is a template. Write a class for the types in use."
        )
    if any(part.kind == "CXX_FINAL_ATTR" for part in chosen.children):
        return Remark(chosen.span, f"no class can derive from {chosen.name}. Remove `final`.")
    return chosen
