"""What keeps a loop from leaving its procedure. Each check raises CannotOutlineError."""

import itertools
import re
import string

from cti.extraction.fortran import declaring
from cti.extraction.fortran.effects import Effects
from cti.extraction.fortran.flow import Flow
from cti.extraction.fortran.loops import Loop
from cti.extraction.fortran.rows import Files
from cti.extraction.fortran.scopes import Scope
from cti.extraction.fortran.sharing import Sharing
from cti.extraction.obstacles import CannotOutlineError
from cti.source import typed

MAY_BE_DECLARATIONS = ("other", "assignment", "directive", "include", "entry", "format")


def check_declarations(loop: Loop) -> None:
    """A statement that is not understood would have ended them early."""
    for scope in (loop.scope.host, loop.scope):
        pairs = zip(scope.body, scope.actions, strict=True)
        for statement, action in itertools.takewhile(
            lambda pair: pair[1].kind in MAY_BE_DECLARATIONS, pairs
        ):
            if action.kind == "other":
                raise CannotOutlineError(
                    "CTI does not understand the declarations up to "
                    f"{statement.file.name}:{statement.first}"
                )


def check_jumps(loop: Loop, flow: Flow) -> None:
    for at, action in enumerate(loop.scope.actions):
        if loop.first <= at <= loop.last:
            left = flow.left_by(at) if action.kind in ("exit", "cycle") else None
            targets = [left.first] if left else flow.jumps(at)
            if action.kind == "return":
                raise CannotOutlineError("it returns from its procedure")
            if not all(loop.first <= target <= loop.last for target in targets):
                raise CannotOutlineError("it jumps out")
        elif action.labels and any(loop.first < to <= loop.last for to in flow.jumps(at)):
            raise CannotOutlineError("another statement jumps into it")


def check_constructs(loop: Loop, flow: Flow) -> None:
    """Those around it may have names of their own."""
    scope, used = loop.scope, {name for action in loop.actions for name in action.names}
    for construct in flow.around(loop.first):
        head = scope.actions[construct.first]
        names = {item.partition("=>")[0] for item in head.items if "=>" in item}
        if head.kind == "block":
            block = Scope("block", "", scope.unit, scope.head, scope.end)
            for statement in scope.body[construct.first + 1 : loop.first]:
                declaring.declare(block, statement)
            names = set(block.entities)
        elif "selecttype(" in scope.body[construct.first].code:
            names |= head.names
        if hidden := min(names & used, default=None):
            raise CannotOutlineError(f"it needs {hidden}, which only the construct around it knows")


def check_text(loop: Loop, files: Files) -> None:
    first, last, host = loop.statements[0], loop.statements[-1], loop.scope.host
    text = files.text(first.file)
    is_whole = typed.has_whole_conditions(text[first.start : last.end])
    if not (is_whole and first.is_editable and last.is_editable):
        raise CannotOutlineError("an #if or a macro begins or ends in it")
    if re.search(r"(?m)^#\s*(define|undef)", text[host.head.start : host.end.end]):
        raise CannotOutlineError("its procedure defines macros")
    if host.file != first.file:
        raise CannotOutlineError("it is in another file than its host")


def check_names(sharing: Sharing, effects: Effects) -> None:
    host = sharing.scopes[0]
    for entity in (e for e in sharing.entities if "type" in e.attributes):
        if host.parent or entity.scope is not host or entity.declarations[0].statements[0].include:
            raise CannotOutlineError(f"only its procedure knows the type {entity.name}")
    shared = [entity.name for entity in sharing.entities if "equivalence" in entity.attributes]
    if len(shared) > 1:
        raise CannotOutlineError(f"{shared[0]} has a second name")
    is_parallel = any(action.kind == "directive" for _, action in sharing.code)
    for entity in sharing.entities:
        if {"optional", "value"} <= entity.attributes:
            raise CannotOutlineError(f"gfortran cannot pass on the optional value {entity.name}")
        if is_parallel and "threadprivate" in entity.attributes and entity.common is None:
            raise CannotOutlineError(f"only its procedure knows the threadprivate {entity.name}")
    for scope in sharing.internal:
        if _has_other_rules(scope, sharing.scopes[-1]):
            raise CannotOutlineError(f"it calls {scope.name}, which has other implicit types")
        if any(e.is_saved and e.name in effects.changed_in(scope) for e in scope.entities.values()):
            raise CannotOutlineError(f"it calls {scope.name}, which has saved variables")


def _has_other_rules(internal: Scope, caller: Scope) -> bool:
    """Its copy would inherit the caller's."""
    inherited = (letter for letter in string.ascii_lowercase if letter not in internal.implicit)
    kinds = ({internal.implicit_type(letter), caller.implicit_type(letter)} for letter in inherited)
    return any(len(pair - {""}) > 1 for pair in kinds)
