"""Hashes of files that may be large, remembered for as long as the files stay the same."""

import time
from contextlib import suppress
from pathlib import Path

from sql_agent_pipeline.support.files import write_atomically
from sql_agent_pipeline.support.hashes import hash_file, hash_of

# File times are coarse: a second edit this soon after the first may leave them as they were.
_SETTLING_NANOSECONDS = 2_000_000_000
_SMALL_BYTES = 256 * 1024


def digest(path: Path, cache_folder: Path) -> str:
    """The hash of a file's content. For a large file it is cached in `cache_folder`."""
    now, status = time.time_ns(), path.stat()
    if status.st_size <= _SMALL_BYTES:
        return hash_file(path)
    stamp = hash_of(status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    cache_file = cache_folder / f"{hash_of(ascii(path))}.digest"
    with suppress(OSError, ValueError):
        cached_stamp, cached_hash = cache_file.read_text().split()
        if cached_stamp == stamp:
            return cached_hash
    content_hash = hash_file(path)
    if now - status.st_ctime_ns > _SETTLING_NANOSECONDS:
        write_atomically(cache_file, f"{stamp} {content_hash}".encode())
    return content_hash
