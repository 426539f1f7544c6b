"""Turns the bytes of a user's file into text."""

from sql_agent_pipeline.errors import BadInput

# Given more choices, chardet takes short Windows-1252 files for other code pages.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")


def to_text(content: bytes, name: str) -> str:
    import chardet

    found = chardet.detect(content, include_encodings=_ENCODINGS, max_bytes=len(content) + 1)
    try:
        text = content.decode(found["encoding"] or "utf-8")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise BadInput(
            f"{name}, line {line}: it is not text in UTF-8, UTF-16 or Windows-1252. "
            "Save the file as UTF-8."
        ) from None
    before, nul, _ = text.partition("\0")
    if nul:
        line = before.count("\n") + 1
        raise BadInput(f"{name}, line {line}: it holds a NUL character, so it is not text.")
    return text
