"""Skipping what needs a tool that is missing."""

import pytest

from cti.errors import UnavailableError
from cti.plugin import discovery


def require_target(target):
    cpu = discovery.backends.named("native").devices()[0]
    try:
        return discovery.techniques.named("port").port_device(target, cpu)
    except UnavailableError as error:
        pytest.skip(str(error))
