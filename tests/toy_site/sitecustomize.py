"""Python imports this at its start. It leaves the toy as the `cti` command's only technique."""

import sys

if "cti" in sys.orig_argv[2:4]:  # As in `python -m cti`, and in its fork server.
    from cti.plugin import discovery
    from tests.toy import Toy

    discovery.techniques.found = [discovery.Found("toy", "tests", Toy())]
