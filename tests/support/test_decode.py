import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from sql_agent_pipeline.support.decode import to_text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
@settings(derandomize=True)
@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\ufeff")))
@example("# coding: cp1252\nÉÀÇ ñ¿¡")
def test_unicode_text_is_never_garbled(encoding, text):
    assert to_text(text.encode(encoding), "a.csv") == text


@pytest.mark.parametrize("text", ["é", "q\néx", "Köln,5 €", "“hi” – ½ ©", "ÉÀÇ ñ¿¡"])
def test_a_short_windows_file_is_read(text):
    assert to_text(text.encode("cp1252"), "a.csv") == text


def test_one_accent_at_the_end_of_a_long_windows_file_is_read():
    text = "question\n" + "How many tracks are there?\n" * 20_000 + "Name the café"
    assert to_text(text.encode("cp1252"), "a.csv") == text
