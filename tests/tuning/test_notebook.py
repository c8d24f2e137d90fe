"""The notes that the tuner keeps between runs."""

import json
import random

from cti import home
from cti.tuner import recall
from cti.tuner.notebook import Kind, Note, Notebook, Page
from cti.tuning.results import Result

PAGE = Page("c0de", "H200", "float32[8]")
FIRST_FORMAT = (
    '{"format": 1, "page": {"code": "c0de", "device": "H200", "shape": "float32[8]"}, "note": '
    '{"kind": "rehearsed", "result": {"parameters": {"A": 1, "B": 1.0, "C": true, "D": "1"}, '
    '"status": "ok", "seconds": 0.5, "metrics": {}, "samples": [0.5], "message": "", '
    '"speedup": null, "is_gain": true, "title": "", "device": ""}, "course": "", "sizes": {}}}'
)


def read(*lines):
    (folder := home.folder() / "kernels").mkdir(exist_ok=True)
    (folder / "k.jsonl").write_bytes(b"\n".join(lines))
    return Notebook("k", "code")


def test_the_first_format_is_read_with_its_types_and_a_later_one_is_skipped():
    later = FIRST_FORMAT.replace('"format": 1', '"format": 2')
    notes = read(FIRST_FORMAT.encode(), later.encode()).notes(PAGE)
    assert len(notes) == 1
    winner = recall.recalled(notes, {}).winner
    assert json.dumps(winner) == '{"A": 1, "B": 1.0, "C": true, "D": "1"}'


def test_damaged_lines_spoil_no_other():
    draw, damaged = random.Random(0), [b"[" * 9999, b"\xff", b"null"]
    for _ in range(500):
        start = draw.randrange(len(FIRST_FORMAT))
        piece = draw.choice(["", "null", "[]", '"', "1e999", "{}", "-"])
        damaged.append(
            (FIRST_FORMAT[:start] + piece + FIRST_FORMAT[start + draw.randrange(9) :]).encode()
        )
    note = Note(Kind.TRIED, Result({"A": 2}, "crashed", samples=[]))
    read(*damaged, FIRST_FORMAT[:99].encode()).add(PAGE, note)
    notes = Notebook("k", "code").notes(PAGE)
    assert notes[-1] == note
    assert recall.recalled(notes, {}).failed == [{"A": 2}]
