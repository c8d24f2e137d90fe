"""The bounds that a Fortran program's arrays had when a codelet was cut from it."""

import math

from cti.codelet import data_files
from cti.codelet.codelet import Codelet

SUFFIX = "_bounds"
HEAD_WORDS, WORDS_PER_DIMENSION, MAX_RANK = 4, 3, 15
"""gfortran's descriptor, less its address, ends in each dimension's stride and two bounds."""

Bounds = dict[tuple[str, str, int], int]
"""By the array's name, "lower" or "extent", and the dimension's place."""


def bounds(codelet: Codelet) -> Bounds:
    found: Bounds = {}
    is_cut = codelet.language == "fortran" and codelet.manifest.image
    for array in codelet.arrays if is_cut else ():
        shape, name = codelet.shape(array), array.name.removesuffix(SUFFIX)
        rank, rest = divmod(math.prod(shape) - HEAD_WORDS, WORDS_PER_DIMENSION)
        is_descriptor = name != array.name and array.type == "int64" and not rest
        if is_descriptor and array.file and 0 < rank <= MAX_RANK:
            stream = data_files.read(array.file, codelet.files[array.file], array.dtype, shape)
            words = [int(word) for chunk in stream.chunks for word in chunk][HEAD_WORDS:]
            for place, (lower, upper) in enumerate(zip(words[1::3], words[2::3], strict=True)):
                found[name, "lower", place] = lower
                found[name, "extent", place] = max(upper - lower + 1, 0)
    return found
