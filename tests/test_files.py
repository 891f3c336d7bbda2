import pytest
from hypothesis import given
from hypothesis import strategies as st

from warpbook.files import decode

ANY_TEXT = st.text(st.characters(codec="utf-8", exclude_characters="\r\ufeff"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@given(text=ANY_TEXT)
def test_unicode_reads_back_whatever_it_holds(encoding, text):
    assert decode(text.encode(encoding)) == text


@pytest.mark.parametrize("text", ["// José", "é", "µs;1,5 €;“Zoë” – 3×3", "ab;Müller\n" * 9999])
def test_windows_1252_reads_back(text):
    assert decode(text.encode("cp1252")) == text


def test_every_line_end_becomes_a_plain_one():
    assert decode(b"a\r\nb\rc\n") == "a\nb\nc\n"


@given(st.binary())
def test_no_bytes_are_refused(data):
    assert len(decode(data)) <= len(data)
