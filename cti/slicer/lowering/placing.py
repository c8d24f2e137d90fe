"""Deciding how each global reaches the device: by value, or through a pointer."""

import dataclasses
from collections.abc import Mapping

from cti.slicer import kernels
from cti.slicer.kernels import UINT32, Argument
from cti.slicer.lowering import simplifying
from cti.source import build, tree
from cti.source import model as m
from cti.source.classes.records import size_bytes


class Placer:
    """Rewrites code to use arguments, and gathers those that it needs."""

    def __init__(
        self,
        hosts: Mapping[m.Name, str],
        scratch: tuple[m.Name, ...],
        in_memory: set[m.Name],
        written: set[m.Name],
        grown: set[m.Name],
        names: build.Names,
    ) -> None:
        self._hosts = {**hosts, **{name: name.name.replace("__", "_") for name in scratch}}
        self._scratch, self._in_memory = scratch, in_memory
        self._written, self._grown, self._names = written, grown, names
        self._arguments: dict[tuple[m.Name, str], Argument] = {}

    def __call__(self, code: tree.T) -> tree.T:
        return simplifying.simplified(
            tree.transform(tree.transform(code, self._sized), self._placed)
        )

    @property
    def arguments(self) -> tuple[Argument, ...]:
        order = list(self._hosts)
        return tuple(
            self._arguments[key] for key in sorted(self._arguments, key=lambda k: order.index(k[0]))
        )

    def is_copied(self, name: m.Name) -> bool:
        """Whether the host has its current value when it launches the kernel."""
        is_plain = isinstance(name.type, m.Number) or _is_compact(name.type)
        return (
            name in self._hosts
            and is_plain
            and name not in self._in_memory
            and name not in self._scratch
        )

    def _sized(self, node: m.Node) -> m.Node:
        match node:
            case m.Builtin("size", (m.Name() as vector,), of):
                size = (
                    build.dereference(self._count(vector))
                    if vector in self._grown
                    else self._add(vector, "size", UINT32, "_size")
                )
                return m.Cast(size, of, span=node.span)
            case m.Builtin("push_back", (m.Name() as vector, item)):
                count, room = (
                    build.dereference(self._count(vector)),
                    self._add(vector, "capacity", UINT32, "_capacity"),
                )
                return dataclasses.replace(node, arguments=(vector, count, room, item))
        return node

    def _count(self, vector: m.Name) -> m.Name:
        return self._add(vector, "count", m.Pointer(UINT32), "_size")

    def _placed(self, node: m.Node) -> m.Node:
        if isinstance(node, m.Name) and node in self._hosts:
            return tree.at(self._stand_in(node), node.span)
        if isinstance(node, m.Address) and isinstance(node.target.type, m.Pointer):
            return m.Cast(node.target, node.type)  # Of a whole array, which has become a pointer.
        return node

    def _stand_in(self, name: m.Name) -> m.Expression:
        of = name.type
        role: kernels.Role = "scratch" if name in self._scratch else "variable"
        if isinstance(of, m.Pointer):
            return self._add(name, "pointer", of)
        if isinstance(of, m.Array):
            row = build.element(name, build.ZERO).type
            return self._add(name, "vector" if of.is_vector else role, m.Pointer(row))
        if not self.is_copied(name):
            return build.dereference(self._add(name, role, m.Pointer(of)))
        is_narrow = isinstance(of, m.Number) and size_bytes(m.Number(of.name)) < 4
        if isinstance(of, m.Number) and is_narrow and of.lanes > 1:
            return build.dereference(self._add(name, role, m.Pointer(of)))
        return build.cast(self._add(name, "value", m.INT32 if is_narrow else of), of)

    def _add(self, source: m.Name, role: kernels.Role, of: m.Type, suffix: str = "") -> m.Name:
        if (source, role) not in self._arguments:
            name = self._names.unique(source.name + suffix) if suffix else source.name
            rows = source.type.dimensions[0].extent if isinstance(source.type, m.Array) else None
            self._arguments[source, role] = Argument(
                m.Name(name, of, is_global=True),
                role,
                self._hosts[source],
                source in self._written,
                build.whole(rows) or 1,
            )
        return self._arguments[source, role].name


def _is_compact(of: m.Type) -> bool:
    """Arrays are indexed best in memory, and few devices take bytes as push constants."""
    if isinstance(of, m.Record):
        return all(_is_compact(held) for _, held in of.fields)
    return isinstance(of, m.Number) and size_bytes(m.Number(of.name)) >= 4
