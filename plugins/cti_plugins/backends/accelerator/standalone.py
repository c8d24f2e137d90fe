"""What the wrappers of exported OpenCL and CUDA codelets have in common."""

from cti.codelet.codelet import Codelet
from cti.errors import InputError


def require_one_plain_launch(codelet: Codelet) -> None:
    is_mangled = (a.memory == "constant" and a.name.startswith("_Z") for a in codelet.arrays)
    if codelet.manifest.steps or any(is_mangled):
        raise InputError(
            f"{codelet.name}: a wrapper that stands alone cannot have steps, or constant memory "
            "in a namespace. `cti patch` gives the winning values."
        )


def block_places(codelet: Codelet) -> dict[int, tuple[int, int, int]]:
    """By the place of each array in a block: that of the block's first, its start, and the size."""
    shared = [(n, a, *a.block) for n, a in enumerate(codelet.manifest.arguments) if a.block]
    places = {}
    for place, _, block, start in shared:
        own = [
            (n, at + codelet.size_bytes(array)) for n, array, name, at in shared if name == block
        ]
        places[place] = own[0][0], start, max(end for _, end in own)
    return places
