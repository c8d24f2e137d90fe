"""What the profilers ask about a codelet's text."""

from cti.codelet.codelet import Codelet
from cti.source import model as m
from cti.source.program import Program


def unreadable(codelet: Codelet, program: Program) -> str | None:
    """A clause that says why the model does not describe this codelet's call, if it does not."""
    if codelet.manifest.steps:
        return "it launches kernels in steps, and profilers follow one launch"
    if program.entry is None:
        problems = [
            f"{p.file}:{p.line}: {p.message}" if p.file else p.message for p in program.problems
        ]
        return ": ".join([f"{codelet.manifest.entry} could not be read", *problems[:1]])
    written = [p for p in program.functions[program.entry].parameters if p.extent_of is None]
    if len(written) != len(codelet.manifest.passed) and not codelet.manifest.wrapper:
        return f"the arguments are not those of {codelet.manifest.entry}"
    return None


def last_line(codelet: Codelet, span: m.Span) -> int:
    file = codelet.files.get(span.file)
    text = file.read()[span.start : span.end] if file else b""
    return span.line + text.rstrip().count(b"\n")


def place(span: m.Span) -> str:
    return f"{span.file}:{span.line}"
