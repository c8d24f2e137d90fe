import pytest

from tests.driver import require_runtime


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    """A kernel remembers its searches there."""
    monkeypatch.setenv("CTI_HOME", str(tmp_path / "home"))


@pytest.fixture(params=["opencl", "cuda"])
def language(request):
    require_runtime(request.param)
    return request.param
