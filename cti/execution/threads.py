"""Whether a native codelet starts threads, and how many it gets."""

import functools
import os
import re

from cti import host
from cti.codelet.codelet import Codelet
from cti.codelet.files import File

OPENMP_FLAG = re.compile(r"-(fopenmp|fiopenmp|qopenmp|mp)(=.*)?")
AUTOMATIC_FLAG = re.compile(r"-ftree-parallelize-loops=.*|-polly-parallel|-parallel")
# As a pragma, as an operator in a macro, and after Fortran's sentinels.
DIRECTIVE = r"""(?:^[ \t]*\#[ \t]*pragma[ \t]+|_Pragma\s*\(\s*"\s*|^[ \t]*!\$|^[c*]\$)omp\b"""
IN_A_CONTINUED_LINE = r"(?:.|(?<=[\\&])\n|(?<=[\\&]\r)\n)"
PARALLEL = re.compile(DIRECTIVE + IN_A_CONTINUED_LINE + r"{0,300}?\bparallel", re.M | re.I)
IN_ANY_ORDER = re.compile(r"\b(reduction\s*\(|omp\s+(atomic|critical)|omp_set_lock)", re.I)
OWN_THREADS = re.compile(r"\b(pthread_create|thrd_create|std::(j?thread|async|execution::par))\b")


def has_parallel_directives(codelet: Codelet) -> bool:
    return _mentions(codelet, PARALLEL)


def is_threaded(codelet: Codelet) -> bool:
    """As it is built: without their flag, OpenMP's directives do nothing."""
    return (
        (_has_openmp(codelet) and has_parallel_directives(codelet))
        or any(map(AUTOMATIC_FLAG.fullmatch, codelet.flags))
        or _mentions(codelet, OWN_THREADS)
    )


def may_round_differently(codelet: Codelet) -> bool:
    """Whether its threads combine their results in the order in which they happen to finish."""
    return has_parallel_directives(codelet) and _mentions(codelet, IN_ANY_ORDER)


def with_openmp(codelet: Codelet) -> Codelet:
    if _has_openmp(codelet):
        return codelet
    return codelet.with_keys(flags=(*codelet.flags, "-fopenmp"))


def count() -> int:
    """What OpenMP's runtimes take: OMP_NUM_THREADS, or else the inherited CPU set."""
    wanted = _setting("OMP_NUM_THREADS") or host.cpu_count()
    return min(wanted, _setting("OMP_THREAD_LIMIT") or wanted)


def environment(threads: int) -> dict[str, str]:
    """Gives a child just so many, whatever the person has set."""
    number = str(threads)
    return {"OMP_NUM_THREADS": number, "OMP_THREAD_LIMIT": number, "OMP_DYNAMIC": "false"}


def _setting(name: str) -> int:
    outermost = os.environ.get(name, "").partition(",")[0].strip()
    return int(outermost) if outermost.isdecimal() else 0


def _has_openmp(codelet: Codelet) -> bool:
    return any(map(OPENMP_FLAG.fullmatch, codelet.flags))


def _mentions(codelet: Codelet, pattern: re.Pattern[str]) -> bool:
    files = codelet.code.values() if codelet.manifest.is_native else ()
    return any(_holds(file, pattern) for file in files)


@functools.lru_cache(maxsize=256)
def _holds(file: File, pattern: re.Pattern[str]) -> bool:
    return pattern.search(file.text()) is not None
