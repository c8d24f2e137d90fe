import pytest

from cti.confinement import methods


@pytest.fixture(params=[methods.BUBBLEWRAP, methods.LANDLOCK])
def method(request, monkeypatch):
    monkeypatch.setenv("CTI_CONFINEMENT", request.param)
    if problem := methods.problem():
        pytest.skip(problem)
    return request.param
