"""Making sure that the size of every array that reaches a kernel is known."""

from collections.abc import Iterator

from cti.source.classes.description import Class, Control, Remark


def missing(source: Class) -> Iterator[Remark]:
    """A control function that others call may get its pointers from them."""
    called = {launch.key for control in source.controls for launch in control.launches}
    for control in source.controls:
        if control.key not in called:
            yield from _missing(control)


def _missing(control: Control) -> Iterator[Remark]:
    given = {name for launch in control.launches for name, _ in launch.sizes}
    passed = {operand.root for launch in control.launches for operand in launch.operands}
    for one in control.parameters:
        if one.kind == "pointer" and one.name in passed and not one.size and one.name not in given:
            reason = f"{control.name} gives {one.name} to a kernel, and does not say how long it is"
            fix = f'Declare it as `{one.declaration} [[size("n")]]`, where n counts the elements'
            yield Remark(one.span, f"{reason}. {fix}.")
