"""Times queries among many codelets and trials, beside pandas reading the same tables whole.

See crowd.py for the data. Each answer's row count is checked against the peer's.
"""

import argparse
import contextlib
import time
from collections.abc import Callable, Sized
from typing import Any

import pandas as pd

import cti
from benchmarks import crowd, rig
from cti.workflows.opening import open_repository

TRIALS = """
SELECT t.*, c.speedup, r.language FROM repository_trial t
JOIN repository_revision r ON r.id = t.revision_id
JOIN repository_codelet k ON k.current_id = r.id AND k.visibility = 'public'
LEFT JOIN repository_comparison c ON c.trial_id = t.id
"""
FILTERS = ("speedup > 10", "language == 'fortran' and speedup > 2", "status != 'ok'")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--codelets", type=int, default=2000)
    parser.add_argument("--trials-each", type=int, default=100)
    parser.add_argument("--here", action="store_true", help="Time the repository in CTI_HOME")
    options = parser.parse_args()
    with contextlib.nullcontext() if options.here else rig.new_repository():
        open_repository()
        from cti.repository import models

        if not options.here:
            crowd.grow_to(options.codelets, options.trials_each)
            models.Codelet.objects.update(visibility="public", group=None)
        print(
            f"{models.Codelet.objects.count():,} codelets, {models.Trial.objects.count():,} trials"
        )
        _compare()


def _compare() -> None:
    from django.db import connection

    cti.columns()
    _timed("All codelets, with their features", cti.query)
    _timed("Clusters", cti.clusters)
    _timed("Trials by a parameter", lambda: cti.query("trials", "EDGE == 16", select="id"))
    for where in FILTERS:
        _against_pandas(where, connection.connection)


def _against_pandas(where: str, database: Any) -> None:
    def peer() -> pd.DataFrame:
        parts = pd.read_sql(TRIALS, database, chunksize=50_000)
        return pd.concat(part.astype({"speedup": float}).query(where) for part in parts)

    ours = _timed(where, lambda: cti.query("trials", where, select="id,speedup", sort="-speedup"))
    if ours != _timed("  pandas.read_sql, then DataFrame.query", peer):
        raise SystemExit("The two disagree.")


def _timed(title: str, work: Callable[[], Sized]) -> int:
    start = time.perf_counter()
    count = len(work())
    print(f"{title:45} {count:9,} rows {time.perf_counter() - start:6.2f} s", flush=True)
    return count


if __name__ == "__main__":
    main()
