"""Whether an argument of some type and rank can be passed for a parameter."""

from cti.source.signature import Parameter

COMPLEX_OF = {"float32": "complex64", "float64": "complex128"}


def can_pass(parameter: Parameter) -> bool:
    if parameter.element is None:
        return parameter.spelling == "void" and parameter.depth == 1
    return parameter.depth <= 3 and (parameter.lanes == 1 or parameter.passing != "value")


def mismatch(parameter: Parameter, type_name: str, rank: int) -> str | None:
    """The problem and its fix, if there is one. A scalar's rank is 0."""
    declared = f'the parameter "{parameter.name}"'
    if rank == 0 and parameter.passing in ("pointer", "assumed-shape"):
        return f"it is a scalar, but {declared} is an array. Give a shape and a role, and no value."
    if rank > 0 and parameter.passing == "value":
        return f"it is an array, but {declared} is a scalar. Give a value, and no shape or role."
    if not _holds(parameter, type_name):
        return (
            f"its type is {type_name}, but {declared} has {parameter.spelling}. "
            f'Give it the type "{parameter.element}".'
        )
    needed = len(parameter.extents) if parameter.passing == "assumed-shape" else parameter.depth
    if (needed > 1 or parameter.passing == "assumed-shape") and rank != needed:
        return (
            f"its shape has {rank} dimension{'s' * (rank != 1)}, but {declared} needs {needed}. "
            f"Give a shape with {needed}."
        )
    return None


def _holds(parameter: Parameter, type_name: str) -> bool:
    if parameter.element in (None, type_name):
        return True
    if parameter.spelling == "char":  # Its sign depends on the machine.
        return type_name in ("int8", "uint8")
    return parameter.lanes == 2 and COMPLEX_OF.get(parameter.element or "") == type_name
