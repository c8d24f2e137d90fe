"""What the profilers ask about a codelet's text."""

from collections.abc import Collection

from cti.codelet.codelet import Codelet
from cti.source import model as m
from cti.source.program import Program


def unreadable(codelet: Codelet, program: Program) -> str | None:
    """A clause that says why the model does not describe this codelet's call, if it does not."""
    if codelet.manifest.steps:
        return "it launches kernels in steps, and profilers follow one launch"
    if program.entry is None:
        problems = [problem.text for problem in program.problems[:1]]
        return ": ".join([f"{codelet.manifest.entry} could not be read", *problems])
    written = [p for p in program.functions[program.entry].parameters if p.extent_of is None]
    if len(written) != len(codelet.manifest.passed) and not codelet.manifest.wrapper:
        return f"the arguments are not those of {codelet.manifest.entry}"
    return None


def last_lines(codelet: Codelet, spans: Collection[m.Span]) -> dict[m.Span, int]:
    paths = {span.file for span in spans} & codelet.files.keys()
    contents = {path: codelet.files[path].read() for path in paths}
    return {span: span.last_line(contents.get(span.file, b"")) for span in spans}


def place(span: m.Span) -> str:
    return f"{span.file}:{span.line}"
