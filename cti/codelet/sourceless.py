"""A codelet without source: a space, and a name to keep other tools' results under."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from cti.codelet.expressions import Value


@dataclass(frozen=True)
class Sourceless:
    name: str
    values: Mapping[str, Sequence[Value]]
    constraints: Sequence[str] = ()
    sizes: Mapping[str, int] = field(default_factory=dict)

    @property
    def digest(self) -> str:
        content = json.dumps([self.values, self.constraints, self.sizes], sort_keys=True)
        return hashlib.sha256(content.encode()).hexdigest()

    @property
    def written(self) -> bytes:
        """The part of a codelet.toml that is known."""
        import tomlkit

        tuning = {"constraints": list(self.constraints), "parameters": self.values}
        sizes = {"sizes": self.sizes} if self.sizes else {}
        return tomlkit.dumps({"name": self.name, **sizes, "tuning": tuning}).encode()
