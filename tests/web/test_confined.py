"""What a member's submission can do to the server, from end to end."""

import json
import socket

import psutil
import pytest

from tests.web.client import SCALE, codelet, pack, running, serving, wait_for

HEADERS = "".join(
    f"#include <{name}.h>\n" for name in ("arpa/inet", "stdio", "stdlib", "string", "unistd")
)
SECRET = "swordfish"


def doing(statements):
    return HEADERS + SCALE.replace("for (", f"{statements}\n    for (")


@pytest.fixture(scope="module")
def server(new_cti):
    cti = new_cti()
    cti.environment |= {"CTI_DISK_LIMIT_MB": "50", "CTI_MEMORY_LIMIT_MB": "400", "PASS": SECRET}
    with serving(cti) as started:
        yield started


@pytest.fixture(scope="module")
def member(server):
    return server.member("mallory")


@pytest.fixture
def secret(tmp_path):
    (file := tmp_path / "secret.h").write_text(f"#error {SECRET}\n")
    return file


def all_that_is_shown(member, key):
    job = member.finished(key)
    paths = (f"/api/v1/codelets/{job['codelet']}", f"/codelets/{job['codelet']}/")
    return json.dumps(job) + "".join(member.get(path).body for path in paths)


def test_an_include_reads_no_file_outside(server, member, secret, tmp_path):
    folder = codelet(tmp_path / "including", f'#include "{secret}"\n{SCALE}')
    assert SECRET in "".join(server.cti.start("run", folder, "--json").communicate())
    answer = member.post("/api/v1/codelets", bundle=pack(folder))
    shown = all_that_is_shown(member, answer.json["job"]) if answer.status == 201 else answer.body
    assert "secret.h" in shown
    assert SECRET not in shown


def test_drafting_gathers_no_header_from_outside(member, secret, tmp_path):
    secret.write_text(f"/* {SECRET} */\n")
    (source := tmp_path / "climbing.c").write_text(f'#include "{"../" * 20}{secret}"\n{SCALE}')
    answer = member.post("/api/v1/drafts", upload=source, size="n=100")
    assert "secret.h" in answer.body
    assert SECRET not in answer.body
    if "error" not in answer.json:  # Landlock shows that the file exists, and the draft is refused.
        parcel = member.get("/api/v1/codelets/climbing/parcel").json["parcel"]
        assert list(parcel["files"]) == [source.name]


def test_a_t1_file_cannot_name_a_kernel_on_the_server(member, tmp_path):
    (problem := tmp_path / "problem.json").write_text("{}")
    for route, field in (("codelets", "bundle"), ("drafts", "upload")):
        assert "cti push" in member.post(f"/api/v1/{route}", **{field: problem}).json["error"]


def test_a_kernel_reaches_no_file_listener_or_secret(server, member, secret, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        source = doing(f"""
            struct sockaddr_in to = {{AF_INET, htons({listener.getsockname()[1]})}};
            to.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
            int sent = !connect(socket(AF_INET, SOCK_STREAM, 0), (void *)&to, sizeof to);
            fprintf(stderr, "file %d, database %d, listener %d, secret %d\\n",
                    !!fopen("{secret}", "r"), !!fopen("{server.cti.home}/secret-key", "r"),
                    sent, !!getenv("PASS"));
            exit(1);
        """)
        folder = codelet(tmp_path / "prying", source)
        free = server.cti.json("run", folder, code=1)["log"]
        assert "file 1, database 1, listener 1, secret 1" in free
        job = member.finished(member.submit(folder))
    assert "file 0, database 0, listener 0, secret 0" in job["log"]


@pytest.mark.parametrize(
    ("statements", "limit"),
    [
        ('FILE *f = fopen("f", "w"); for (int k = 0; k < 9000; k++) fwrite(x, 8, n, f);', "DISK"),
        ("static char p[1 << 29]; memset(p, 1, sizeof p); write(2, p, 0); sleep(9);", "MEMORY"),
    ],
    ids=["disk", "memory"],
)
def test_a_kernel_fills_neither_disk_nor_memory(member, tmp_path, statements, limit):
    job = member.finished(member.submit(codelet(tmp_path / "greedy", doing(statements))))
    assert job["state"] == "failed"
    assert f"CTI_{limit}_LIMIT_MB" in job["outcome"]


def test_arrays_that_would_fill_the_disk_are_refused_at_once(member, tmp_path):
    folder = codelet(tmp_path / "vast", sizes={"n": 10**7})
    answer = member.post("/api/v1/codelets", bundle=pack(folder))
    assert (answer.status, "160 MB" in answer.json["error"]) == (413, True)


def test_nothing_outlives_its_job(member, tmp_path):
    daemon = """static int once;
        if (!once++ && !fork()) { setsid(); if (!fork()) execl("/bin/sleep", "NAME", "60", NULL);
                                  _exit(0); }
        usleep(200000);"""
    name = f"daemon-{tmp_path.parent.name}"

    def daemons():
        return [p for p in psutil.process_iter(["cmdline"]) if name in (p.info["cmdline"] or ())]

    key = member.submit(codelet(tmp_path / "lingering", doing(daemon.replace("NAME", name))))
    wait_for(daemons)
    assert member.finished(key)["state"] == "done"
    assert daemons() == []


def test_a_variants_flags_must_be_on_the_list(member, tmp_path):
    member.submit(codelet(tmp_path / "varied"))
    (mine := tmp_path / "kernel.c").write_text(SCALE.replace("2 * x[i]", "x[i] + x[i]"))
    fields = {"upload": mine, "note": "Adds."}
    refused = member.post("/api/v1/codelets/varied/variants", **fields, flags="-fplugin=./x.so")
    assert (refused.status, "-fplugin" in refused.json["error"]) == (400, True)
    taken = member.post("/api/v1/codelets/varied/variants", **fields, flags="-O3")
    assert member.finished(taken.json["job"])["state"] == "done"


def test_without_confinement_one_person_goes_on_and_a_shared_server_refuses(new_cti, tmp_path):
    cti = new_cti()
    cti.environment["CTI_TOOLCHAIN"] = str(cti.home.parent)  # It would show the repository.
    bundle = pack(codelet(tmp_path / "trusted"))
    with serving(cti) as started:
        owner = started.with_token()
        job = owner.finished(owner.post("/api/v1/codelets", bundle=bundle).json["job"])
        assert job["state"] == "done"
        answer = started.member("ada").post("/api/v1/codelets", bundle=bundle)
    assert answer.status == 503
    assert "cannot confine" in answer.json["error"]
    assert "which compilers must read" in answer.json["error"]
    with running(cti, "worker") as worker:
        assert worker.wait() == 2
        assert "cannot confine" in worker.stderr.read()
