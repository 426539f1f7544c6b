"""The model's state after a process's first prompt, kept on disk for the next process.

Reading the instructions and examples takes longer than answering, and they seldom change.
"""

import ctypes
import os
from contextlib import suppress
from pathlib import Path

import llama_cpp

from sql_agent_pipeline.errors import StorageError
from sql_agent_pipeline.models.local.store import cache_folder
from sql_agent_pipeline.support.files import atomic
from sql_agent_pipeline.support.hashes import hash_of

MIN_TOKENS_TO_SAVE = 256
"""The number of newly read tokens at which saving is quicker than reading them again."""


class PromptCache:
    """One file for each model, of about 200 kB a token."""

    def __init__(self, llama: llama_cpp.Llama, model: Path, threads: int):
        self._llama = llama
        # Only the same weights and the same arithmetic give the same state.
        build = llama_cpp.__version__, llama_cpp.llama_print_system_info(), threads
        self._name = hash_of(str(model.resolve()))
        self._path = folder() / f"{self._name}-{hash_of(model.stat().st_mtime_ns, build)}"

    def restore(self) -> list[int]:
        """Load the saved state and return its tokens, or none if there is no usable file."""
        tokens, count = (llama_cpp.llama_token * self._llama.n_ctx())(), ctypes.c_size_t()
        is_loaded = self._path.exists() and llama_cpp.llama_state_seq_load_file(
            self._llama.ctx, os.fsencode(self._path), 0, tokens, len(tokens), ctypes.byref(count)
        )
        return list(tokens[: count.value]) if is_loaded else []

    def save(self, prompt: list[int]) -> None:
        tokens = (llama_cpp.llama_token * len(prompt))(*prompt)
        with suppress(StorageError), atomic(self._path) as temporary:  # The cache is optional.
            for outdated in folder().glob(f"{self._name}-*"):
                outdated.unlink(missing_ok=True)
            llama_cpp.llama_state_seq_save_file(
                self._llama.ctx, os.fsencode(temporary), 0, tokens, len(tokens)
            )


def folder() -> Path:
    return cache_folder() / "head-starts"
