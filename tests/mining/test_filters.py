import contextlib

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cti.errors import InputError
from cti.mining.filters import Filter

ROWS = pd.DataFrame(
    {
        "flops": [10.0, 0.0, None, 500.0],
        "language": ["c", "cuda", "c", None],
        "tags": [("sum",), (), ("sum", "map"), ()],
        "confirmed": [True, False, None, None],
        "local": [16, "32x4", None, 64],
    },
    list("abcd"),
)


@pytest.mark.parametrize(
    ("text", "passing"),
    [
        ("", "abcd"),
        ("1 < 2", "abcd"),
        ("flops > 5", "ad"),
        ("not flops > 5", "b"),
        ("flops != 10", "bd"),
        ("flops > 5 or language == 'c'", "acd"),
        ("not (flops > 5 and language == 'cuda')", "abc"),
        ("flops is None", "c"),
        ("confirmed", "a"),
        ("not confirmed", "bcd"),
        ("confirmed == False", "b"),
        ("not flops and tags", "c"),
        ("not language", "d"),
        ("language != None and flops is not None", "ab"),
        ("100 / flops >= 1", "a"),
        ("'sum' in tags and language in ('c', 'c++')", "ac"),
        ("local > 20", "d"),
        ("flops > 1e9 and language == 'c'", ""),
    ],
)
def test_a_row_passes_only_what_is_known_to_hold(text, passing):
    assert "".join(Filter.parse(text).apply(ROWS).index) == passing


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("language = 'c'", "is no expression"),
        ("language > 3", "has no value"),
        ("language.upper()", "not allowed"),
        ("open('x')", "not allowed"),
        ("not " * 400 + "flops", "nested too deeply"),
        ("-" * 1500 + "flops", "The filter"),
        ("flops + " * 400 + "1", "2000 characters"),
    ],
)
def test_a_bad_filter_gets_a_message(text, message):
    with pytest.raises(InputError, match=message):
        Filter.parse(text).apply(ROWS)


ATOMS = st.sampled_from([*ROWS, "0", "2.5", "1e999", "9" * 70, "'c'", "None", "()", "1j", "("])
FORMS = [f"({{}} {word} {{}})" for word in ("/", "**", "<<", "%", "<", "==", "in", "is", "or")]
FORMS += ["(not {})", "-{}", "int({})", "log2({})", "min({}, {})", "({} if {} else 1)", "[{}]"]


@given(st.recursive(ATOMS, lambda one: st.builds(str.format, st.sampled_from(FORMS), one, one)))
def test_any_filter_gets_a_message_or_shares_no_row_with_its_opposite(text):
    with contextlib.suppress(InputError):
        passing, others = (Filter.parse(one).apply(ROWS).index for one in (text, f"not ({text})"))
        assert not set(passing) & set(others)
