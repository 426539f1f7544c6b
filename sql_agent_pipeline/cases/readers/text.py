"""Reads a file as text, within the limits on its size and its number of cases."""

from pathlib import Path

from sql_agent_pipeline.errors import BadInput
from sql_agent_pipeline.support.decode import to_text

MAX_MEGABYTES = 200
MAX_CASES = 1_000_000


def read_bytes(path: Path, name: str) -> bytes:
    try:
        check_size(path.stat().st_size, name)
        with path.open("rb") as file:
            content = file.read(MAX_MEGABYTES * 10**6 + 1)  # A pipe has no size.
    except OSError as error:
        raise BadInput(f"{name}: cannot be read: {error.strerror}.") from None
    check_size(len(content), name)
    return content


def check_size(size: int, name: str) -> None:
    if size > MAX_MEGABYTES * 10**6:
        raise BadInput(f"{name}: it holds over {MAX_MEGABYTES} MB, which is the limit.")


def check_count(count: int, name: str) -> None:
    if count > MAX_CASES:
        raise BadInput(f"{name}: there are over {MAX_CASES:,} cases, which is the limit.")


def decode(content: bytes, name: str) -> str:
    """The text, with every line ending as \\n."""
    text = to_text(content, name).lstrip("\ufeff").rstrip("\x1a")
    # Files that were joined end to end keep their byte-order marks.
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\n\ufeff", "\n")
