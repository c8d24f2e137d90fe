"""What a library's function means for a replay of its caller."""

import re
from collections.abc import Collection

from cti.extraction.obstacles import NO_FILES, NO_RANKS

FILES = re.compile(
    r"(f|fd|fre|p|gz)?open(64|at)?|f?read|f?scanf|f?gets|f?getc|getchar|getline|p?write|fseeko?|mmap"
    r"|system|socket|recv|send|cin|(basic_)?(i|o)?fstream|H5\w+|nc_\w+"
)
OUTPUT = re.compile(r"v?fprintf|fputs|f?putc|fwrite")
CONSOLE = {"stdout", "stderr"}
MPI = re.compile(r"P?MPI_(?!Abort|Wtime|Comm$|Datatype$|Op$|Status$|Request$)\w+")
RANDOM = re.compile(r"s?rand(om)?|[dlm]rand48|random_device")
IMPURE = re.compile(
    r"v?f?printf|f?puts|putchar|fwrite|c(out|err|log)|time|clock(_gettime)?|gettimeofday|getrusage"
    r"|omp_get_wtime|MPI_Wtime|(steady|system)_clock"
)
HIDDEN_STATE = "whose state the C library hides. Use rand_r, erand48 or a generator of your own"


def obstacle(names: Collection[str], words: Collection[str]) -> tuple[str, str] | None:
    """The name of a call that rules a replay out, and a clause with the way around it."""
    for name in sorted(names):
        if MPI.fullmatch(name):
            return name, NO_RANKS
        if FILES.fullmatch(name) or (OUTPUT.fullmatch(name) and CONSOLE.isdisjoint(words)):
            return name, NO_FILES
        if RANDOM.fullmatch(name):
            return name, HIDDEN_STATE
    return None


def is_impure(names: Collection[str]) -> bool:
    return any(map(IMPURE.fullmatch, names))
