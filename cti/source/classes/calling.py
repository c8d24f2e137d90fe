"""Which of a class's methods call which, and so which are control functions."""

import re

from cti.source.c import text
from cti.source.c.libclang import Cursor
from cti.source.classes import written
from cti.source.classes.functions import Functions

KERNEL = re.compile(r"kernel([123])D_(\w+)")
ANY_KERNEL = re.compile(r"kernel(\w*\dD)?_\w+")


class Calls:
    def __init__(self, functions: Functions) -> None:
        self._functions = functions
        self._callees: dict[str, list[Cursor]] = {}
        for method in functions.methods:
            body = written.body(method.definition) if method.definition else None
            calls = (
                [part for part in written.walk(body) if part.kind == "CALL_EXPR"] if body else []
            )
            self._callees[method.identity] = [one for call in calls if (one := self.callee(call))]
        self._called = {one.identity for callees in self._callees.values() for one in callees}

    def callee(self, call: Cursor) -> Cursor | None:
        """The method that it runs, if it is a call on the object itself."""
        callee, named = call.referenced, call.operands[:1]
        if not callee or callee.kind != "CXX_METHOD" or not self._functions.is_own(callee):
            return None
        if any(name.kind == "MEMBER_REF_EXPR" and written.owner(name) for name in named):
            return None
        is_qualified = any(b"::" in text.of(name.span) for name in named)
        return callee if is_qualified else self._functions.overrider(callee)

    def is_called(self, method: Cursor) -> bool:
        return method.identity in self._called

    def is_per_thread(self, method: Cursor) -> bool:
        """A `kernel_` method, or one that calls some for a thread id that it is given."""
        callees = self._callees.get(method.identity, [])
        if not any(one.name.startswith("kernel_") for one in (method, *callees)):
            return False
        return (
            method.name.startswith("kernel_")
            or any(other.name == f"{method.name}Block" for other in self._functions.methods)
            or (not method.name.endswith("Block") and self._takes_id(method))
        )

    def _takes_id(self, method: Cursor) -> bool:
        is_inner = self.is_called(method) and not method.is_virtual
        return is_inner or any(one.name.startswith("tid") for one in method.arguments)

    def launches(self, method: Cursor, seen: frozenset[str] = frozenset()) -> bool:
        """Whether it is host code that runs kernels, itself or through others."""
        if self._is_device_code(method) or method.identity in seen:
            return False
        return any(
            self._is_device_code(callee) or self.launches(callee, seen | {method.identity})
            for callee in self._callees.get(method.identity, [])
        )

    def launches_unseen(self, method: Cursor) -> bool:
        """Whether it does so with no virtual control function between."""
        return self.launches(method) and any(
            self._is_device_code(callee) or (self.launches(callee) and not callee.is_virtual)
            for callee in self._callees[method.identity]
        )

    def _is_device_code(self, method: Cursor) -> bool:
        return bool(ANY_KERNEL.fullmatch(method.name)) or self.is_per_thread(method)
