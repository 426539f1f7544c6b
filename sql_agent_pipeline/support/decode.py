"""Turns the bytes of a user's file into text."""

from sql_agent_pipeline.errors import BadInput


def to_text(content: bytes, name: str) -> str:
    from charset_normalizer import from_bytes

    # With so small a sample and no threshold, the first encoding that fits all the bytes wins.
    # The default scoring refuses some short Windows-1252 files, and garbles some UTF-8 ones.
    match = from_bytes(
        content,
        cp_isolation=["utf_8", "utf_16", "utf_32", "cp1252"],
        steps=1,
        chunk_size=1,
        threshold=float("inf"),
        preemptive_behaviour=False,
    ).best()
    if match is None:
        raise BadInput(f"{name} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    before, nul, _ = (text := str(match)).partition("\0")
    if nul:
        line = before.count("\n") + 1
        raise BadInput(
            f"{name}, line {line}: it holds a NUL character, so it is not text, "
            "or is UTF-16 without a byte-order mark. Save it as UTF-8."
        )
    return text
