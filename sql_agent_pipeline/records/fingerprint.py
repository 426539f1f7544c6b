"""The hashes that tell when a version has changed."""

from pydantic import BaseModel

from sql_agent_pipeline.support.hashes import hash_of

PARTS = ("code", "prompts", "model", "options")


class Fingerprint(BaseModel, frozen=True):
    code: str
    prompts: str
    model: str
    options: str
    imports: str | None = None
    """Of the code that only an import leads to. Empty if there is none, and None in format 1."""

    @property
    def digest(self) -> str:
        return hash_of(self.model_dump(exclude=None if self.imports else {"imports"}))

    def differences(self, other: "Fingerprint") -> list[str]:
        """The parts that are known to differ."""
        changed = {part for part in PARTS if getattr(self, part) != getattr(other, part)}
        if self.imports != other.imports and None not in (self.imports, other.imports):
            changed.add("code")
        return [part for part in PARTS if part in changed]

    def __eq__(self, other: object) -> bool:
        """Whether it is surely the same agent, which it is not if its imports are unknown."""
        return isinstance(other, Fingerprint) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    @property
    def _key(self) -> tuple[str, ...]:
        return self.code, self.prompts, self.model, self.options, self.imports or ""
