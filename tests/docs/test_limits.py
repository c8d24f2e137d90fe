"""A row of the table of limits names its constant in a comment. The two must agree."""

import json
import re
import subprocess
import sys

from tests.docs.pages import DOCS
from tests.driver import Cti

ROW = re.compile(r"(?m)^\|[^|]*\|([^|]*)\|.*<!-- ([\w.]+) --> \|$")
UNITS = {"MiB": 1 << 20, "GiB": 1 << 30, "MB": 10**6, "hours": 3600, "days": 86400}
PRINT_VALUES = """
import json, pkgutil, sys
from cti.workflows.opening import open_repository
open_repository()
print(json.dumps(list(map(pkgutil.resolve_name, sys.argv[1:])), default=lambda rate: rate.most))
"""


def readings(limit):
    """Its first number, as it is written and in the smallest unit."""
    digits, unit = re.search(r"(\d[\d,]*) ?(\w*)", limit).groups()
    number = int(digits.replace(",", ""))
    return {number, number * UNITS.get(unit, 1)}


def test_the_table_gives_the_limits_that_hold(tmp_path):
    limits, names = zip(*ROW.findall((DOCS / "limits.md").read_text()), strict=True)
    command = [sys.executable, "-c", PRINT_VALUES, *names]
    values = json.loads(subprocess.check_output(command, env=Cti(tmp_path).environment))
    rows = zip(names, limits, values, strict=True)
    assert not [(name, value) for name, limit, value in rows if value not in readings(limit)]
