import pytest

from tests.driver import require_runtime


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    if request.param == "cuda":
        require_runtime("cuda")
    return request.param


@pytest.fixture(autouse=True)
def own_notes(tmp_path, monkeypatch):
    monkeypatch.setenv("CTI_HOME", str(tmp_path / "notes"))
