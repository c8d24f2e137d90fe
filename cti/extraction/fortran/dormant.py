"""The lines of a procedure that only another build compiles: under an `#if`, or after `!$`."""

import re

from cti.extraction.fortran import code as codes
from cti.extraction.fortran.rows import Files
from cti.extraction.fortran.scopes import Scope
from cti.extraction.fortran.statements import without_sentinel

NO_CODE = re.compile(r"""^\s*#.*|'[^']*'|"[^"]*"|!.*""")


def names_by_line(host: Scope, files: Files) -> dict[int, set[str]]:
    """Keywords are among them."""
    read = {
        line
        for scope in host.family()
        for statement in (
            scope.head,
            scope.end,
            *scope.body,
            *(s for declaration in scope.declarations for s in declaration.statements),
        )
        if statement.file == host.file
        for line in range(statement.first, statement.last + 1)
    }
    found, form = {}, host.form
    for line in set(range(host.head.first, host.end.last)) - read:
        text = without_sentinel(files.typed(host.file, line), form).lower()
        if not (form.is_fixed and text.startswith(("c", "*"))):
            found[line] = set(re.findall(rf"(?<![\w%]){codes.NAME}", NO_CODE.sub("", text)))
    return found
