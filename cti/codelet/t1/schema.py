"""The keys of a T1 problem that CTI uses. It passes over the others."""

import contextlib
from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator
from pydantic.alias_generators import to_pascal

from cti.codelet.schema import Identifier, Listed, lower_case

Written = Any
"""A number or an expression, which is checked where it is worked out."""
Word = Annotated[str, BeforeValidator(lower_case)]
Fill = Literal["constant", "random", "generator", "binaryraw"]
Memory = Literal["scalar", "vector", "local", "symbol"]
Access = Literal["readonly", "writeonly", "readwrite"]


class ProblemError(ValueError):
    """A sentence that starts with the key."""


class Keys(BaseModel):
    model_config = ConfigDict(alias_generator=to_pascal, frozen=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _drop_nulls(cls, given: Any) -> Any:
        is_table = isinstance(given, dict)
        return {key: v for key, v in given.items() if v is not None} if is_table else given


class Parameter(Keys):
    name: Identifier
    type: Word = ""
    values: Any
    default: Any = None


class Condition(Keys):
    expression: str


class ConfigurationSpace(Keys):
    tuning_parameters: tuple[Parameter, ...]
    conditions: tuple[Condition, ...] = ()


class Data(Keys):
    fill_type: Annotated[Fill, BeforeValidator(lower_case)] = "constant"
    fill_value: int | float = 0
    data_source: str = ""


class Argument(Data):
    name: str = ""
    type: Word
    size: Written = 1
    memory_type: Annotated[Memory, BeforeValidator(lower_case)]
    mem_type: Word = ""
    access_type: Annotated[Access, BeforeValidator(lower_case)] = "readonly"
    output: bool = False


class Reference(Data):
    target_name: str
    validation_method: Word = ""
    validation_threshold: float | None = None


class Extents(Keys):
    x: Written = 1
    y: Written = 1
    z: Written = 1


class Outline(Keys):
    """What a problem needs of its kernel even where the kernel's file is not at hand."""

    kernel_file: str = ""
    problem_size: Listed[int | str] = ()


class Kernel(Outline):
    language: Word
    kernel_name: str
    compiler_options: Listed[str] = ()
    global_size_type: Word = ""
    global_size: Extents | None = None
    local_size: Extents
    grid_div_x: Listed[Written] = ()
    grid_div_y: Listed[Written] = ()
    grid_div_z: Listed[Written] = ()
    shared_memory: Written = 0
    arguments: tuple[Argument, ...] = ()
    reference_arguments: tuple[Reference, ...] = ()


class Limit(Keys):
    type: str = ""
    budget_value: float = 0


class Problem(Keys):
    configuration_space: ConfigurationSpace
    kernel_specification: Outline = Field(default_factory=Outline)
    benchmark_config: dict[str, Any] = Field(default_factory=dict)
    budget: Listed[Limit] = ()


@contextlib.contextmanager
def at(key: str) -> Iterator[None]:
    """An error in the block gets the key before it, after the keys of the blocks around it."""
    try:
        yield
    except ValidationError as invalid:
        error = invalid.errors()[0]
        path = "".join(f"[{part}]" if type(part) is int else f".{part}" for part in error["loc"])
        rule = error["msg"].removeprefix("Value error, ").replace("Input should", "it should")
        rule = rule.replace("valid tuple", "list").partition(" or instance of")[0].rstrip(".")
        is_missing = error["type"] == "missing"
        problem = (
            "the key is missing. Add it." if is_missing else f"{rule}; got {error['input']!r:.60}."
        )
        raise ProblemError(f"{key}{path}: {problem}".lstrip(".")) from None
    except ProblemError as error:
        raise ProblemError(f"{key}.{error}".lstrip(".")) from None
    except (ValueError, TypeError, ArithmeticError, RecursionError) as error:
        raise ProblemError(f"{key}: {error}") from None
