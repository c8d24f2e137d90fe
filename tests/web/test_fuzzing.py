"""schemathesis makes up requests from the OpenAPI description."""

import subprocess
import sys

import pytest
import tomlkit

from tests.web.client import serving, wasteful


@pytest.fixture(scope="module")
def server(new_cti):
    with serving(new_cti()) as started:
        yield started


def test_no_request_is_a_fault_and_every_answer_is_as_described(server, tmp_path, pytestconfig):
    member = server.member("ada")
    member.finished(member.submit(wasteful(tmp_path / "known")))
    # Made-up names would nearly all stop at 404. The last operations would take its token.
    settings = {
        "dictionaries": {"names": {"values": ["known", "ada/known"]}},
        "parameters": {
            place: {"dictionary": "names", "probability": 0.8}
            for place in ("path.name", "body.codelet")
        },
    }
    (tmp_path / "schemathesis.toml").write_text(tomlkit.dumps(settings))
    command = [
        *(sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/api/v1/openapi.json"),
        *("--header", f"Authorization: Bearer {member.token}", "--exclude-method", "DELETE"),
        *("--checks", "not_a_server_error,response_schema_conformance,status_code_conformance"),
        *("--phases", "fuzzing", "--max-examples", "8", "--seed", "1", "--no-color"),
    ]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    assert " passed" in done.stdout
