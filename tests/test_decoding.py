import codecs
import io

import pytest

from cti import decoding

TEXT = "# Müller – 5 µs, 20 °C\r\nn = 1\r\n"
SAVED = {
    "UTF-8": TEXT.encode(),
    "UTF-8 with a mark": TEXT.encode("utf-8-sig"),
    "UTF-16": TEXT.encode("utf-16"),
    "big-endian UTF-16": codecs.BOM_UTF16_BE + TEXT.encode("utf-16-be"),
    "Windows": TEXT.encode("cp1252"),
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_text_is_read_and_written_back_as_it_was_saved(content):
    assert decoding.text(content) == TEXT
    assert decoding.encoded_like(content, TEXT) == content
    first, second = decoding.stream(io.BytesIO(content))
    assert (first[:3], second) == ("# M", "n = 1\n")


def test_any_bytes_are_text():
    assert len(decoding.text(bytes(range(256)))) == 256
    assert decoding.text(codecs.BOM_UTF8) == ""


def test_an_edit_that_latin_1_cannot_hold_is_written_as_utf_8():
    assert decoding.encoded_like(SAVED["Windows"], "行列") == "行列".encode()
