"""What a run is asked to do."""

from typing import Any

from pydantic import BaseModel, PositiveInt

from sql_agent_pipeline.support.hashes import hash_of

NO_BASELINE = "none"


class Request(BaseModel, frozen=True):
    """What a run was asked to do."""

    trigger: str = "ui"
    tags: tuple[str, ...] = ()
    case_files: tuple[str, ...] = ()
    case_ids: tuple[str, ...] = ()
    model: str | None = None
    repeat: PositiveInt = 1
    baseline: str | None = None
    """version:NAME, eval:ID or git:COMMIT, or NO_BASELINE to compare with nothing."""
    commit: str | None = None
    """Take the version from a clean checkout of this commit."""
    fresh: bool = False
    retry_errors_of: str | None = None
    rescore: str | None = None

    def but(self, **changes: Any) -> "Request":
        return self.model_copy(update=changes)

    def baseline_name(self, version: str) -> str:
        """Each set of case files has a baseline of its own."""
        return f"{version}@{hash_of(sorted(self.case_files))}" if self.case_files else version

    @property
    def base_commit(self) -> str | None:
        kind, _, commit = (self.baseline or "").partition(":")
        return commit if kind == "git" else None

    def of_base(self) -> "Request":
        """What the git base of this request is asked."""
        return Request(
            trigger="baseline",
            case_files=self.case_files,
            baseline=NO_BASELINE,
            commit=self.base_commit,
        )

    @property
    def is_probe(self) -> bool:
        """Whether it only serves another command, and so is no version's latest evaluation."""
        return self.trigger in ("baseline", "bisect")
