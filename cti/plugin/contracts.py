"""Tests that any profiler must pass. In a pytest file of yours:

class TestMine(ProfilerContract):
    name = "mine"
"""

import math
from collections.abc import Iterator
from pathlib import Path

import pytest

from cti import cache
from cti.codelet import folder
from cti.codelet.codelet import Codelet
from cti.confinement import methods
from cti.errors import CtiError, UnavailableError
from cti.execution import runner
from cti.execution.bench import Settings
from cti.mining.features import Profile, Profiler
from cti.plugin import devices, discovery, profilers
from cti.plugin.stage import DeviceProfiler, ReportReader, Stage

SAMPLES = Path(__file__).with_name("samples")


class ProfilerContract:
    name: str
    """Of its entry point."""

    @pytest.fixture
    def profiler(self) -> Profiler | DeviceProfiler | ReportReader:
        return discovery.profilers.named(self.name)

    @pytest.fixture(params=["plain", "empty"])
    def codelet(self, request: pytest.FixtureRequest) -> Codelet:
        """One has a loop over arrays, and one neither loop nor arithmetic."""
        return folder.read(SAMPLES / request.param)

    @pytest.fixture
    def confined(self) -> Iterator[None]:
        if problem := methods.problem():
            pytest.skip(problem)
        with cache.confined():
            yield

    def test_it_fits_a_protocol(self, profiler: Profiler) -> None:
        assert isinstance(profiler, Profiler | DeviceProfiler | ReportReader)
        assert isinstance(profiler.version, int) and profiler.version > 0  # noqa: PT018
        assert profiler.__doc__, "`cti plugins` shows its docstring"

    def test_its_features_can_be_queried_and_clash_with_none(self, profiler: Profiler) -> None:
        names = [feature.name for feature in profiler.features]
        assert len(set(names)) == len(names)
        others = {
            f.name: f
            for one in profilers.static().values()
            if one is not profiler
            for f in one.features
        }
        for feature in profiler.features:
            assert feature.name.isidentifier(), feature.name
            assert feature.name not in others, f"another profiler has {feature.name}"
            assert feature.description
            assert 0 <= feature.weight < math.inf

    def test_it_reports_only_finite_declared_features(
        self, profiler: Profiler, codelet: Codelet
    ) -> None:
        found = profilers.checked(self._profile(profiler, codelet))
        declared = {feature.name for feature in profiler.features}
        assert set(found.features) <= declared
        assert all(set(nest.features) <= declared | {"work_share"} for nest in found.nests)

    def test_it_works_on_confined_code(self, profiler: Profiler, confined: None) -> None:
        assert isinstance(self._profile(profiler, folder.read(SAMPLES / "plain")), Profile)

    def test_it_claims_no_foreign_report(self, profiler: Profiler) -> None:
        for text in ("\n", "Dear colleague,\nit took 1,5 s.\n", '{"a": [1, 2]}\n'):
            assert not isinstance(profiler, ReportReader) or profiler.read(text) is None

    def _profile(self, profiler: object, codelet: Codelet) -> Profile:
        """A missing tool skips the test. Any other failure is one."""
        try:
            if isinstance(profiler, DeviceProfiler):
                return _measured(profiler, codelet)
            return profiler.profile(codelet) if isinstance(profiler, Profiler) else Profile({})
        except UnavailableError as error:
            pytest.skip(str(error))


def _measured(profiler: DeviceProfiler, codelet: Codelet) -> Profile:
    static = {name: one.profile(codelet) for name, one in profilers.static().items()}
    backend, device = devices.backend_for(codelet), devices.choose(codelet)
    with runner.start(codelet, backend, device, Settings()) as started:
        if not started.baseline.ok:
            raise CtiError(started.baseline.message)
        return profiler.measure(Stage(started, static))
