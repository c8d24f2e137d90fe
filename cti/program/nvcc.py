"""nvcc's command line, where an option has two names and a value may be a list."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from cti.program import response_files

# What a kernel's code depends on. `-O` is the host's, and the device's own architecture is taken.
SHAPES_CODE = re.compile(
    r"-[DU]$|--(std|use_fast_math|ftz|prec-div|prec-sqrt|fmad|maxrregcount|ptxas-options|restrict"
    r"|device-debug|extra-device-vectorization|expt-relaxed-constexpr|extended-lambda)=?$"
)
NO_LINK = {"-c", "-dc", "-dw", "-dlink", "-lib", "-ptx", "-cubin", "-fatbin", "-E", "-M", "-MM"}
LISTS = {
    "--define-macro": "-D", "--undefine-macro": "-U", "--include-path": "-I", "--library": "-l",
    "--library-path": "-L", "--system-include": "-isystem", "--pre-include": "-include",
}  # fmt: skip
WITH_VALUE = {
    "--output-file": "-o", "--x": "-x", "-std": "--std=", "-ftz": "--ftz=", "-fmad": "--fmad=",
    "-prec-div": "--prec-div=", "-prec-sqrt": "--prec-sqrt=", "-maxrregcount": "--maxrregcount=",
    "-Xptxas": "--ptxas-options=", "--options-file": "-optf", "--compiler-options": "-Xcompiler",
    "--linker-options": "-Xlinker", "--compiler-bindir": "-ccbin", "--gpu-architecture": "-arch",
    "--generate-code": "-gencode", "--dependency-output": "-MF", "--dependency-target-name": "-MT",
}  # fmt: skip
SWITCHES = {
    "-use_fast_math": "--use_fast_math", "-G": "--device-debug", "-restrict": "--restrict",
    "-expt-relaxed-constexpr": "--expt-relaxed-constexpr", "-extended-lambda": "--extended-lambda",
    "-expt-extended-lambda": "--extended-lambda", "--expt-extended-lambda": "--extended-lambda",
    "--compile": "-c", "--device-c": "-dc", "--device-link": "-dlink",
}  # fmt: skip
NAMES = {
    name.rstrip("="): usual
    for other, usual in (LISTS | WITH_VALUE).items()
    for name in (other, usual)
}


def options(folder: Path, words: Sequence[str], read: set[Path]) -> Iterator[tuple[str, str]]:
    """Each option by its usual name, with its value. A file's option is empty."""
    remaining = iter(words)
    for word in remaining:
        name, is_attached, value = word.partition("=")
        if name in NAMES:
            name, value = NAMES[name], value if is_attached else next(remaining, "")
        elif re.match(r"-[DUIL].|-l(?!ib$|ineinfo$).", word):
            name, value = word[:2], word[2:]
        else:
            name, value = (SWITCHES.get(word, word), "") if word.startswith("-") else ("", word)
        if name == "-optf":
            yield from options(folder, response_files.words_in(folder / value, read), read)
        elif name in LISTS.values():
            yield from ((name, one) for one in re.split(r"(?<!\\),", value))
        else:
            yield name, value
