"""Makes the folder of stored data for the installed version: `python -m tests.released.make`.

Real commands fill a repository. This machine's names, paths and secrets are then replaced, its
CPU's name too, so that the tests find the same everywhere. Run it once for each release, and
never for one that is out. It needs gcc and confinement, and takes about a minute.
"""

import contextlib
import hashlib
import json
import platform
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from cti import installation
from tests.driver import EXAMPLES, ROOT, Cti, array, scalar
from tests.web.client import SCALE, Client, serving, wasteful

HERE = Path(__file__).parent
TOKENS = {"owner": "cti_example_of_the_owner", "ada": "cti_example_of_ada"}
PASSWORD = "an example password"
CPU = "Example CPU"
MEMBERS_CODELET = "scale"
ADD_AN_ERRAND = """
from cti.workflows.opening import open_repository
open_repository()
from cti.repository import errands, models
errands.post(models.Search.objects.first(), ["[]"])
"""
"""A real one lasts only while several workers share a search."""
SWAPPED = """\
void column_sum(int rows, int columns, const float *table, float *total)
{
    for (int c = 0; c < columns; c++)
        total[c] = 0;
    for (int r = 0; r < rows; r++)
        for (int c = 0; c < columns; c++)
            total[c] += table[r * columns + c];
}
"""


def main():
    folder = HERE / ".".join(installation.version().split(".")[:2])
    with tempfile.TemporaryDirectory() as name:
        work = Path(name).resolve()
        cti, made = new_repository(work), work / "made"
        made.mkdir()
        work_alone(cti, work)
        work_together(cti, work, made)
        patches = {name: cti("patch", name).stdout for name in ("column-sum", "app-multiply")}
        assert all(patches.values()), "No gain was confirmed. Try again on a quieter machine."
        assert "clang" not in str(patches), "The tests must need only gcc. Take clang off the PATH."
        python(cti, "-c", ADD_AN_ERRAND)
        anonymize(cti.home / "cti.sqlite3", work)
        store(cti, made, patches)
        require_anonymous(made, work)
        shutil.rmtree(folder / "repository", ignore_errors=True)
        shutil.copytree(made, folder, dirs_exist_ok=True)
    size = sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())
    print(f"Wrote {size // 1000} kB to {folder}.")


def new_repository(work):
    cti = Cti(work / "home")
    cti.home.mkdir()
    (cti.home / "secret-key").write_text("An example. It is public, and protects nothing at all.")
    for name in ("CTI_DATABASE_URL", "CTI_BROKER_URL", "CTI_URL"):
        cti.environment.pop(name, None)
    cti.environment |= {"LOGNAME": "owner", "CTI_CACHE": str(work / "cache")}
    cti("init", "--empty")
    return cti


def work_alone(cti, work):
    """Revisions, profiles, hints, a variant, failures, imported results and a program."""
    cti("import", EXAMPLES / "column-sum", "--size", "rows=100")
    cti("import", EXAMPLES / "column-sum", "--public")
    cti("profile", "column-sum")
    cti("hints", "column-sum", "--try", 2, "--exact")
    (variant := work / "swapped.c").write_text(SWAPPED)
    cti("variant", "add", "column-sum", variant, "--note", "Add whole rows.")
    cti("tune", EXAMPLES / "faulty-configurations", "--timeout", 1)
    cti("results", "export", "faulty-configurations", work / "results.json", "--format", "t4")
    cti("results", "import", work / "results.json", "--codelet", "résultats", "--device", "Node 2")
    program = shutil.copytree(HERE / "program", work / "program")
    options = ("--build", "gcc -O2 main.c -o app", "--try", 2, "--output", work / "app.patch")
    cti("optimize", *options, "--", "./app", cwd=program)


def work_together(cti, work, made):
    """A member and a group, jobs, a session, and what leaves a server: a bundle and a parcel."""
    arguments = [scalar("n", "n"), array("x", "in", file="x.npy"), array("y", "out")]
    folder = wasteful(work / MEMBERS_CODELET, arguments=arguments, sizes={"n": 500}, tags=["map"])
    np.save(folder / "x.npy", np.linspace(1, 2, 500))
    (variant := work / "once.c").write_text(SCALE)
    route, ahead = f"/api/v1/codelets/{MEMBERS_CODELET}", b"It waits for its codelet.\n"
    with serving(cti) as server:
        server.with_token()
        ada = server.member("ada", "solvers")
        ada.send("PUT", "/api/v1/account/password", {"password": PASSWORD})
        Client(server.url).send_form("/sign-in/", username="ada", password=PASSWORD)
        jobs = [ada.submit(folder, group="solvers"), *ada.queue("tune", MEMBERS_CODELET)]
        jobs.append(ada.post(f"{route}/variants", upload=variant, note="One pass.").json["job"])
        assert {ada.finished(job)["state"] for job in jobs} == {"done"}
        ada.send("PUT", f"/api/v1/blobs/{hashlib.sha256(ahead).hexdigest()}", ahead)
        (made / "bundle.zip").write_bytes(ada.download(f"{route}/archive"))


def anonymize(file, work):
    with contextlib.closing(sqlite3.connect(file, isolation_level=None)) as database:
        [(cpu,)] = database.execute("SELECT name FROM repository_device WHERE runtime = 'native'")
        replacements = {
            cpu: CPU,
            f"{platform.node()}:": "example:",
            str(work): "/example",
            str(ROOT): "/example/cti",
        }
        for table, column in text_columns(database):
            for old, new in replacements.items():
                database.execute(
                    f'UPDATE {table} SET "{column}" = replace("{column}", ?1, ?2) '
                    f'WHERE instr("{column}", ?1)',
                    (old, new),
                )
        database.execute("UPDATE repository_worker SET host = 'example'")
        database.execute("UPDATE django_session SET expire_date = '2001-01-01 00:00:00'")
        for name, token in TOKENS.items():
            database.execute(
                "UPDATE repository_token SET digest = ? "
                "WHERE user_id = (SELECT id FROM auth_user WHERE username = ?)",
                (hashlib.sha256(token.encode()).hexdigest(), name),
            )


def text_columns(database):
    return database.execute(
        "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c "
        "WHERE t.type = 'table' AND lower(c.type) = 'text'"
    ).fetchall()


def store(cti, made, patches):
    """The repository and its backup first, since asking it anything may change it."""
    cti("backup", made / "repository.backup")
    (made / "rows.jsonl").write_text(python(cti, HERE / "rows.py"))
    (made / "interface.txt").write_text(python(cti, HERE / "interface.py"))
    copy = made / "repository"
    shutil.copytree(cti.home / "blobs", copy / "blobs", copy_function=shutil.copyfile)
    shutil.copyfile(cti.home / "secret-key", copy / "secret-key")
    with contextlib.closing(sqlite3.connect(cti.home / "cti.sqlite3")) as database:
        database.execute("PRAGMA page_size = 512")  # Most tables and indexes fill no larger page.
        database.execute("VACUUM INTO ?", [str(copy / "cti.sqlite3")])
    answers = {
        "machine": platform.machine(),
        "cpu": CPU,
        "tokens": TOKENS,
        "password": PASSWORD,
        "blobs": {blob.name: blob.stat().st_size for blob in sorted(copy.glob("blobs/??/*"))},
        "shown": {name: cti.json("show", name) for name in cti.names()},
        "patches": patches,
    }
    (made / "answers.json").write_text(json.dumps(answers) + "\n")
    with serving(cti, "--no-worker") as server:
        ada, route = Client(server.url, TOKENS["ada"]), f"/api/v1/codelets/{MEMBERS_CODELET}"
        (made / "parcel.json").write_text(ada.get(f"{route}/parcel").body + "\n")
        (made / "records.json").write_text(ada.get(f"{route}/records").body + "\n")


def require_anonymous(made, work):
    """The backup holds the same rows and blobs. In a database's file, a page may split a word."""
    contents = {file: file.read_bytes() for file in made.rglob("*") if file.is_file()}
    file = made / "repository" / "cti.sqlite3"
    with contextlib.closing(sqlite3.connect(file)) as database:
        for table in {table for table, _ in text_columns(database)}:
            contents[table] = repr(database.execute(f"SELECT * FROM {table}").fetchall()).encode()
    for text in (str(work), str(ROOT), sys.prefix, f"{Path.home()}/", f"{platform.node()}:"):
        for place, content in contents.items():
            assert text.encode() not in content, f"{place} holds {text}"


def python(cti, *words):
    return subprocess.check_output([sys.executable, *words], env=cti.environment, text=True)


if __name__ == "__main__":
    main()
