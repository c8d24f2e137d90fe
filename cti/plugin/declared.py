"""Profilers that are a command and some patterns, each in a TOML file in CTI_HOME/profilers."""

import hashlib
import math
import re
import shlex
import shutil
import tomllib
from collections.abc import Callable
from operator import itemgetter
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, field_validator

from cti import cache, decoding
from cti.errors import CtiError, InputError, UnavailableError
from cti.execution import process
from cti.mining.features import Feature, Profile
from cti.plugin.protocols import Finding
from cti.plugin.stage import Stage

PROGRAM, SOURCES = "{program}", "{sources}"
SECONDS = 120
GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")
TAKERS: dict[str, Callable[[list[float]], float]] = {
    "first": itemgetter(0),
    "last": itemgetter(-1),
    "sum": sum,
    "max": max,
}


class Pattern(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    pattern: str
    description: str = ""
    weight: Annotated[float, Field(ge=0, le=100)] = 0
    logarithmic: bool = False
    take: Literal["last", "first", "sum", "max", "count"] = "last"

    @field_validator("pattern")
    @classmethod
    def _has_one_group_at_most(cls, pattern: str) -> str:
        try:
            groups = re.compile(pattern).groups
        except (re.error, OverflowError, RecursionError) as error:
            raise ValueError(f"not a regular expression: {error}") from None
        if groups > 1:
            raise ValueError("put only the number in parentheses, and write other groups as (?:…)")
        return pattern

    def value(self, report: str) -> float | None:
        found = re.findall(self.pattern, report, re.MULTILINE)
        if self.take == "count":
            return len(found)
        return TAKERS[self.take]([_number(text) for text in found]) if found else None


def _words(given: object) -> object:
    return shlex.split(given) if isinstance(given, str) else given


def _table(given: object) -> object:
    return {"pattern": given} if isinstance(given, str) else given


Name = Annotated[str, Field(pattern=r"^[A-Za-z_]\w*$")]


class Declaration(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    command: Annotated[list[str], BeforeValidator(_words), Field(min_length=1)]
    description: str = ""
    usual: bool = False
    features: Annotated[
        dict[Name, Annotated[Pattern, BeforeValidator(_table)]], Field(min_length=1)
    ]

    @field_validator("command")
    @classmethod
    def _names_the_codelet(cls, words: list[str]) -> list[str]:
        if (words[-1] == PROGRAM) == (SOURCES in words) or PROGRAM in words[:-1]:
            raise ValueError(f"end it with {PROGRAM} to run the codelet, or give it {SOURCES}")
        if words[0] in (PROGRAM, SOURCES):
            raise ValueError("begin it with the tool's name")
        return words


class Declared:
    def __init__(self, declaration: Declaration) -> None:
        self._declared = declaration
        self.__doc__ = declaration.description or f"Runs {declaration.command[0]}."
        digest = hashlib.sha256(declaration.model_dump_json().encode()).hexdigest()
        self.version = int(digest[:7], 16)
        """Any edit makes the stored profiles outdated."""
        self.turn = 50 if declaration.usual else None
        self.features = [
            Feature(
                name,
                one.description or name.replace("_", " ").capitalize(),
                one.weight,
                one.logarithmic,
            )
            for name, one in declaration.features.items()
        ]

    @classmethod
    def load(cls, file: Path) -> Self:
        try:
            return cls(Declaration.model_validate(tomllib.loads(decoding.text(file.read_bytes()))))
        except ValidationError as error:
            fault = error.errors()[0]
            place = ".".join(map(str, fault["loc"]))
            problem = fault["msg"].removeprefix("Value error, ")
            raise InputError(f"{file}: {place}: {problem}.") from None
        except OSError as error:
            raise InputError(f"{file}: cannot read it: {error.strerror}.") from None
        except (ValueError, RecursionError) as error:
            raise InputError(f"{file}: {error}. Write a pattern in 'single quotes'.") from None

    def diagnose(self) -> list[Finding]:
        found = shutil.which(tool := self._declared.command[0])
        return [Finding(f"The profiler's {tool}", bool(found), found or f"Install {tool}.")]

    def measure(self, stage: Stage) -> Profile:
        if not shutil.which(tool := self._declared.command[0]):
            raise UnavailableError(f"{tool} is not on the PATH. Install it.")
        finished = self._run(stage)
        report = finished.output + finished.log
        if finished.code or not (found := self._found_in(report)).features:
            ending = (
                process.describe_ending(finished.code) if finished.code else "matched no pattern"
            )
            raise CtiError(f"{tool} {ending}. Its last words: {report.strip()[-300:] or 'none'}")
        return found

    def read(self, report: str) -> Profile | None:
        patterns = (one.pattern for one in self._declared.features.values())
        is_own = any(re.search(pattern, report, re.MULTILINE) for pattern in patterns)
        return self._found_in(report) if is_own else None

    def _found_in(self, report: str) -> Profile:
        patterns = self._declared.features
        values = {name: one.value(report) for name, one in patterns.items()}
        known = {name: value for name, value in values.items() if value is not None}
        notes = [f"The pattern of {name} matches nothing." for name in values if name not in known]
        return Profile(known, notes=notes, report=report)

    def _run(self, stage: Stage) -> process.Finished:
        words = self._declared.command
        if words[-1] == PROGRAM:
            return stage.run(words[:-1], calls=1)
        sources = [f"./{path}" for path in stage.codelet.manifest.sources]
        command = [one for word in words for one in (sources if word == SOURCES else [word])]
        with cache.scratch() as folder:
            stage.codelet.write_code(folder)
            return process.run(command, seconds=SECONDS, folder=folder)


def _number(text: str) -> float:
    plain = text.strip().replace(",", "") if GROUPED.fullmatch(text.strip()) else text
    try:
        if math.isfinite(value := float(plain)):
            return value
    except ValueError:
        pass
    raise CtiError(
        f'a pattern caught "{text[:40]}", which is no number. Put only that in parentheses.'
    )
