"""Saying what cannot be translated, where, and what to write instead."""

from collections.abc import Iterable

from cti import decoding
from cti.errors import InputError
from cti.source.classes.description import Remark
from cti.source.model import Span


class RefusalError(InputError):
    """Each remark gives a reason, and then a way to rewrite the code."""

    def __init__(self, remarks: Iterable[Remark]) -> None:
        self.remarks = tuple(dict.fromkeys(remarks))
        super().__init__("\n".join(map(located, self.remarks)))


def refusal(span: Span, text: str) -> RefusalError:
    return RefusalError([Remark(span, text if text.endswith(".") else f"{text}.")])


def located(remark: Remark) -> str:
    """Its text may quote a source that is not in UTF-8."""
    text = decoding.text(remark.text.encode(errors="surrogateescape"))
    return f"{remark.span.file}:{remark.span.line}: {text}"
