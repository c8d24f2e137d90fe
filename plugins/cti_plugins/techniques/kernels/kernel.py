"""A kernel as the rewrites see it: its model beside its text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from cti.plugin.api import Codelet
from cti.source import model as m
from cti.source import reading, tree
from cti.source.loops import written
from cti.source.loops.macros import Macros
from cti.source.loops.scope import written_name
from cti.source.loops.written import Text
from cti.source.program import Program
from cti_plugins.techniques.kernels.uses import Uses
from cti_plugins.techniques.outcomes import RefusedError

# The model leaves these out, since they change no value.
ORDERS_MEMORY = re.compile(r"\b(volatile|\w*mem_fence|__threadfence\w*|__syncwarp)\b")
CONDITIONAL = re.compile(r"^[ \t]*#[ \t]*(if|include|define|undef)", re.MULTILINE)
KERNEL_HEAD = re.compile(r"\b(?:__kernel|kernel|__global__)\s[^;{}#]*\)\s*\{")


def without_other_kernels(text: Text, program: Program) -> str:
    """Its code, less the kernels that only share the file with the entry. Their macros stay."""
    spans = [one.span for one in program.functions.values() if one.span.file == text.file]
    code = text.code
    for head in reversed(list(KERNEL_HEAD.finditer(code))):
        start, end = head.start(), text.closing(head.end() - 1, "{") + 1
        is_in_macro = "#" in code[text.line_start(start) : start] or "\\" in head[0]
        is_its_own = any(span.start < end and start < span.end for span in spans)
        if end <= len(text.code) and not (is_in_macro or is_its_own):
            macros = " ".join(body for _, _, body in written.DEFINE.findall(code, start, end))
            code = f"{code[:start]} {macros} {code[end:]}"
    return code


@dataclass(frozen=True)
class Kernel:
    codelet: Codelet
    program: Program
    function: m.Function
    texts: dict[str, Text]

    @classmethod
    def read(cls, codelet: Codelet) -> "Kernel":
        program = reading.read(codelet)
        if program.problems or program.entry is None:
            why = program.problems[0].message if program.problems else "the entry is not there"
            raise RefusedError(f"CTI cannot read the kernel ({why})")
        texts = written.texts(codelet.code)
        entry = program.functions[program.entry]
        if entry.span.file not in texts:
            raise RefusedError("the kernel is outside the codelet's folder")
        for span in (function.span for function in program.functions.values()):
            if span.file in texts and CONDITIONAL.search(texts[span.file].of(span)):
                raise RefusedError(f"the function at line {span.line} holds a directive like #if")
        return cls(codelet, program, entry, texts)

    @property
    def text(self) -> Text:
        return self.texts[self.function.span.file]

    @property
    def is_cuda(self) -> bool:
        return self.codelet.language == "cuda"

    @property
    def body(self) -> m.Body:
        """Without the variables that the parser adds."""
        return tuple(
            statement
            for statement in self.function.body
            if not (isinstance(statement, m.Declare) and statement.span == self.function.span)
        )

    @property
    def indent_step(self) -> str:
        outer = self.text.indentation(self.function.span.start)
        return self.text.indentation(self.body[0].span.start).removeprefix(outer) or "    "

    @cached_property
    def macro_words(self) -> set[str]:
        """The names that macros use without being given them, and `##` if one pastes."""
        macros = Macros(self.texts.values(), reading.parser_flags(self.codelet.flags))
        words = macros.given | macros.reached(macro.name for macro in macros.every)
        return words | {"##"} if any("##" in macro.body for macro in macros.every) else words

    @cached_property
    def uses(self) -> Uses:
        return Uses(self.program.functions)

    @cached_property
    def changed(self) -> set[str]:
        """The variables to which its body may give another value."""
        return self.uses.changed(*self.body)

    @cached_property
    def _words(self) -> set[str]:
        codes = (text.code for text in self.texts.values())
        return {word for code in codes for word in re.findall(r"\w+", code)} | self.macro_words

    def nodes(self) -> Iterator[m.Node]:
        """Those of the kernel and of all that it calls."""
        return tree.walk(tuple(self.program.functions.values()))

    def fresh(self, name: str) -> str:
        while name in self._words:
            name += "x"
        return name

    def require_separate_arrays(self) -> None:
        if self.codelet.manifest.may_overlap:
            raise RefusedError("an output lies in one allocation with another of its arrays")

    def cooperation(self) -> str | None:
        """A sign that one work-item may wait for another, or see what it wrote."""
        for node in self.nodes():
            match node:
                case m.Barrier():
                    return f"its work-items wait for each other at line {node.span.line}"
                case m.Variable(name, storage="shared"):
                    return f"its work-items share `{written_name(name)}`"
                case m.Unknown(reason):
                    return f"CTI cannot follow {reason} at line {node.span.line}"
        parameters = self.program.signature.parameters if self.program.signature else ()
        if shared := [parameter.name for parameter in parameters if parameter.is_local]:
            return f"its work-items share `{shared[0]}`"
        for text in self.texts.values():
            if found := ORDERS_MEMORY.search(without_other_kernels(text, self.program)):
                return f"`{found[0]}` suggests that its work-items cooperate"
        return None
