import json
import os
import subprocess
import sys

CUT = """
import json
from cti.workflows.opening import open_repository
open_repository()
from cti.codelet.files import File
from cti.web.layout import listings
content = "+é a\\n-é\\n+b\\n".encode()
shown, diff = listings.listing("k.c", File.of(content), "text", 8), listings.diff(content, 8)
print(json.dumps([shown.lines, shown.is_cut, diff.lines, diff.added, diff.is_cut]))
"""


def test_text_that_is_cut_inside_a_letter_keeps_its_accents(tmp_path):
    environment = os.environ | {"CTI_HOME": str(tmp_path)}
    found = json.loads(subprocess.check_output([sys.executable, "-c", CUT], env=environment))
    assert found == [["+é a", "-"], True, [["added", "+é a"], ["removed", "-"]], 2, True]
