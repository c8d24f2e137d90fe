"""The profilers by what they can do, and a check of what they return."""

import dataclasses
import functools
import json
import math
import os
from collections.abc import Mapping, Sequence

from pydantic import TypeAdapter

from cti.errors import CtiError, InputError
from cti.mining.exhibits import Roofline
from cti.mining.features import Profile, Profiler
from cti.plugin import discovery
from cti.plugin.stage import DeviceProfiler, ReportReader


def every() -> Mapping[str, Profiler | DeviceProfiler | ReportReader]:
    return discovery.profilers.working


def static() -> dict[str, Profiler]:
    return {name: one for name, one in every().items() if isinstance(one, Profiler)}


def readers() -> dict[str, ReportReader]:
    return {name: one for name, one in every().items() if isinstance(one, ReportReader)}


def in_turn(named: Sequence[str] = (), *, usual: bool = True) -> dict[str, DeviceProfiler]:
    for name in named:
        if not isinstance(discovery.profilers.named(name), DeviceProfiler | Profiler):
            raise InputError(f"{name} only reads reports. Give one to `cti attach`.")
    skipped = os.environ.get("CTI_SKIP_PROFILERS", "").replace(",", " ").split()
    found = {
        name: one
        for name, one in every().items()
        if isinstance(one, DeviceProfiler)
        and (name in named or (usual and one.turn is not None and name not in skipped))
    }
    return dict(
        sorted(found.items(), key=lambda item: (item[1].turn is not None, item[1].turn or 0))
    )


def checked(profile: Profile) -> Profile:
    """As it will be read back: NumPy's numbers are Python's, and all features are finite."""
    if not isinstance(profile, Profile):
        raise CtiError(f"it returned a {type(profile).__name__}, not a Profile.")
    plain = adapter().validate_python(dataclasses.asdict(profile))
    for name, value in plain.features.items():
        if not math.isfinite(value):
            raise CtiError(f'its feature "{name}" is {value}. Leave out what is unknown.')
    try:
        json.dumps(dataclasses.asdict(plain), allow_nan=False)
    except ValueError:
        raise CtiError("a nest or an exhibit holds a number that is not finite.") from None
    for roofline in (one for one in plain.exhibits if isinstance(one, Roofline)):
        roofs = {roof.name: roof.rate for roof in roofline.bandwidths}
        rates = (*roofs.values(), roofline.peak.rate, roofline.intensity, roofline.flops_per_second)
        if roofline.level not in roofs or min(rates) <= 0:
            raise CtiError("its roofline needs rates above 0, and its level among its bandwidths.")
    return plain


@functools.cache
def adapter() -> TypeAdapter[Profile]:
    return TypeAdapter(Profile)
