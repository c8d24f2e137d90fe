"""A recipe's traits, taken apart into words, which must be equal, and numbers."""

from cti.tuning.technique import Traits

Word = tuple[str, str]
"""A trait's name and value, such as ("compiler", "clang")."""


def words(traits: Traits) -> frozenset[Word]:
    return frozenset((name, value) for name, value in traits.items() if isinstance(value, str))


def numbers(traits: Traits) -> dict[str, float]:
    return {name: value for name, value in traits.items() if not isinstance(value, str)}


def added(traits: Traits, baseline: Traits) -> frozenset[Word]:
    return words(traits) - words(baseline)
