"""Reasons to leave Fortran code alone that only its text shows."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from cti.source import model as m
from cti.source import tree
from cti.source.loops import written
from cti.source.loops.fortran import layout, spelling
from cti.source.loops.fortran.layout import Entry
from cti.source.loops.scope import OutOfReachError, written_name
from cti.source.loops.screening import excess
from cti.source.typed import MARK

IN_A_PROCEDURE = {
    r"\bgo *to *[\d(]|^if\b.*\) *\d+ *, *\d+ *, *\d+$": "a jump",
    r"\b(err|end|eor) *= *\d+ *[,)]|[(,] *\*\d": "a jump",
    r"^pointer *\(|^(\w+ *: *)?(associate|select *type) *\(": "aliases",
    r"^save$|^(namelist *\/|entry +\w)|\b(volatile|asynchronous)\b": "variables that others see",
}
IN_A_NEST = {
    r"""['"\[]|\(/""": "text or an array constructor",
    r"^(?=.*;)(.*; *)?(\w+ *: *)?(end *)?do\b": "a `do` or an `end do` that shares its line",
    r"^\w+ *: *(if|select|where|forall)\b": "a named construct that is no loop",
    r"\b(de)?allocate *\(": "an allocation",
}
KEYWORDS = re.compile(r"\b(do( +\d+)?|end +do|end|else|select|case|cycle|call)\b")
CALLED = r"\b(min|max|size|lbound|ubound)\b"
DEFINITION = re.compile(r"(\w+) *\(([\w, ]*)\) *=(?!=)(.*)")


@dataclass(frozen=True)
class Files:
    """What holds of all of a codelet's code, with its modules and included files."""

    names: set[str]
    macros: set[str]
    has_common: bool
    has_equivalence: bool
    allocatable: set[str]
    """Every word of the statements that make something allocatable."""
    shadowed: set[str]
    """The intrinsic functions that patches call, and that may mean something else here."""

    @classmethod
    def of(cls, contents: Collection[str], code: Sequence[Entry]) -> "Files":
        whole = "\n".join(text.removeprefix(MARK) for text in contents).lower()
        statements = "\n".join(entry.code for entry in code)
        return cls(
            spelling.names(whole),
            {name for name, _, _ in written.DEFINE.findall(whole)},
            bool(re.search(r"(?m)(^|;) *common\b", statements)),
            bool(re.search(r"(?m)(^|;) *equivalence *\(", statements)),
            spelling.names(" ".join(e.code for e in code if "allocatable" in e.code)),
            {name for entry in code for name in _shadowed(entry)},
        )


def _shadowed(entry: Entry) -> list[str]:
    if entry.code.startswith("intrinsic") or not re.search(CALLED, entry.code):
        return []
    code = spelling.without_strings(entry.code)
    found = re.findall(rf"(?<!%){CALLED}(?! *\()", code) + re.findall(f"function +{CALLED}", code)
    if layout.specifies(entry):
        found += re.findall(rf"(?<!=)(?<!= ){CALLED}", spelling.outline(code))
    return found


def check_function(function: m.Function, inside: Sequence[Entry], files: Files) -> None:
    if files.has_equivalence:
        raise OutOfReachError("the code has an equivalence")
    if any(isinstance(s, m.Unknown) and s.reason == "data statement" for s in function.body):
        raise OutOfReachError("the procedure has a data statement that is not understood")
    if tree.find(function, m.Goto):
        raise OutOfReachError("the procedure has a jump")
    for entry in inside:
        if layout.USES_ON_A_CONDITION.match(entry.comment) and not entry.code:
            continue
        if entry.kind == "directive" and (entry.code or re.match(r"#|!\$[ &]", entry.comment)):
            raise OutOfReachError("the procedure has lines that are compiled on a condition")
        for pattern, what in IN_A_PROCEDURE.items():
            if re.search(pattern, spelling.without_strings(entry.code)):
                raise OutOfReachError(f"the procedure has {what}, at line {entry.line}")


def check_text(inside: Sequence[Entry], before: Sequence[Entry], macros: Collection[str]) -> None:
    """`before` is the rest of the procedure, up to the nest."""
    for entry in inside:
        for pattern, what in IN_A_NEST.items():
            if re.search(pattern, entry.code):
                raise OutOfReachError(f"it holds {what}")
        if entry.kind == "directive":
            raise OutOfReachError(f"it holds the directive `{entry.comment}`")
        if re.search(r"\w +\w", KEYWORDS.sub(",", entry.code)):
            raise OutOfReachError("it holds a blank inside a name, or a statement that is unusual")
        if used := spelling.names(entry.code) & set(macros):
            raise OutOfReachError(f"it uses the macro {min(used)}")
    ending = re.compile(rf"(\w+ *: *)?do *0*{inside[-1].label}(?!\d)")
    if inside[-1].label and any(ending.match(entry.code) for entry in before):
        raise OutOfReachError("it shares its last statement with the loop around it")


def check_names(
    loops: m.Body, inside: Sequence[Entry], before: Sequence[Entry], arrays: Collection[str]
) -> None:
    """The moves rename in the text, so each variable that changes must be written where it is."""
    if reason := excess(loops):
        raise OutOfReachError(reason)
    uses, declares = tree.find(loops, m.Name), tree.find(loops, m.Declare)
    own = {(use.name, use.is_global) for use in uses if not _is_made_up(use.name)}
    meanings = Counter(written_name(name) for name, _ in own)
    if twice := [name for name, count in meanings.items() if count > 1]:
        raise OutOfReachError(f"the name {twice[0]} has two meanings in it")
    counted = tree.find(loops, m.For)
    bounds = tree.find(tuple(b for loop in counted for b in (loop.stop, loop.step)), m.Name)
    if any("held__" in bound.name for bound in bounds):
        raise OutOfReachError("a loop's range is worked out from what may change as it runs")
    variables = [d.variable for d in declares if not _is_made_up(d.variable.name)]
    if any(isinstance(variable.type, m.Array) for variable in variables):
        raise OutOfReachError("it holds an allocation")
    targets = (*(a.target for a in tree.find(loops, m.Assign)), *(o.variable for o in counted))
    changing = [t.name for t in targets if isinstance(t, m.Name)] + [v.name for v in variables]
    moving = {written_name(name) for name in changing if not _is_made_up(name)}
    code = "\n".join(entry.code for entry in inside)
    words = spelling.names(code)
    if hidden := moving - words or moving & set(re.findall(r"[(,] *(\w+) *=(?!=)", code)):
        raise OutOfReachError(f"{min(hidden)} has another name in it, or is an argument's keyword")
    defined = filter(None, (DEFINITION.fullmatch(entry.code) for entry in before))
    formulas = {found[1]: found for found in defined if found[1] not in arrays}
    for name in sorted(words & formulas.keys()):
        taken = spelling.names(formulas[name][3]) - spelling.names(formulas[name][2])
        if hidden := taken & {*moving, *arrays, *formulas}:
            raise OutOfReachError(f"the function {name} uses {min(hidden)} without being given it")


def _is_made_up(name: str) -> bool:
    return "__" in written_name(name)
