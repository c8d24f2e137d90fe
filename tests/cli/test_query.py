"""Queries, clusters and the report, on the starters and one codelet with hostile text."""

import csv
import html
import io
import json
import re
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from tests.driver import needs_program
from tests.web.client import codelet, serving

FORMULA = "=1+1 <script>alert(1)</script>"
IN_A_NOTEBOOK = """
import asyncio, cti
async def cell():
    found = cti.query("trials", "speedup > 8", select=["id", "flops"], sort="-speedup", limit=5)
    print(found.to_json(orient="records"))
    print(len(cti.query(where="flops < 0")), "flops" in set(cti.columns()["name"]))
asyncio.run(cell())
"""


@pytest.fixture(scope="module")
def cti(new_cti, tmp_path_factory):
    made = new_cti(starters=True)
    made("import", codelet(tmp_path_factory.mktemp("query") / "odd", description=FORMULA))
    return made


@pytest.fixture(scope="module")
def codelets(cti):
    return {row["name"]: row for row in cti.json("query")["rows"]}


def test_a_query_filters_sorts_selects_and_limits(cti, codelets):
    where = "language == 'c' and flops / bytes > 1"
    found = cti.json("query", "-w", where, "--sort", "-flops", "-s", "name,flops", "--limit", 3)
    fitting = [
        {"name": name, "flops": row["flops"]}
        for name, row in codelets.items()
        if row["language"] == "c" and row["bytes"] and (row["flops"] or 0) > row["bytes"]
    ]
    assert found["rows"] == sorted(fitting, key=lambda row: -row["flops"])[:3]
    assert found["count"] == len(fitting) > 3


def test_trials_have_their_parameters_and_their_codelets_features(cti, codelets):
    rows = cti.json("query", "trials", "-w", "COARSEN == 2 and flops > 0", "-s", "*")["rows"]
    assert {row["COARSEN"] for row in rows} == {2}
    for row in rows:
        assert row["flops"] == codelets[row["codelet"]]["flops"]
        assert not row["seconds"] or row["flops_per_second"] == row["flops"] / row["seconds"]


def test_a_device_limits_times_and_gains_to_its_own(cti):
    rows = cti.json("query", "--device", "cuda")["rows"]
    assert {row["language"] for row in rows if row["seconds"] or row["best_speedup"]} == {"cuda"}


def test_csv_holds_no_formula(cti):
    text = cti("query", "-w", "name == 'odd'", "--format", "csv").stdout
    [row] = csv.DictReader(io.StringIO(text))
    assert (row["description"], row["best_speedup"]) == (f"'{FORMULA}", "")


def test_a_wrong_name_gets_advice(cti):
    assert 'Did you mean "flops"' in cti.refuses("query", "nests", "--sort", "flosp")
    assert 'Did you mean "flops"' in cti.refuses("clusters", "--features", "flosp")


def test_python_and_the_api_give_the_commands_rows(cti):
    asked = {"where": "speedup > 8", "select": "id,flops", "sort": "-speedup"}
    words = [f"--{key}={value}" for key, value in asked.items()]
    rows = cti.json("query", "trials", *words, "--limit", 5)["rows"]
    command = [sys.executable, "-c", IN_A_NOTEBOOK]
    frame, facts = subprocess.check_output(command, env=cti.environment, text=True).splitlines()
    assert (json.loads(frame), facts) == (rows, "0 True")
    with serving(cti) as server:
        client = server.stranger()
        page = client.get("/api/v1/query", table="trials", **asked, page=2, per_page=2).json
        assert page["items"] == rows[2:4]
        plot = client.get("/plot/", x="flops", y="bytes", where="language == 'fortran'").body
        assert client.get("/plot/", x="name").status == 400
    linked = set(re.findall(r'href="/codelets/([\w-]+)/"', plot))
    where = "language == 'fortran' and flops > 0 and bytes > 0"
    assert linked == {row["name"] for row in cti.json("query", "-w", where)["rows"]} != set()


def test_clusters_by_chosen_features_say_what_helped(cti, codelets, tmp_path):
    choice = ("--features", "flops,strided_share", "--algorithm", "average", "--count", 4)
    found = cti.json("clusters", *choice, "--dendrogram", tmp_path / "tree.svg")
    assert (len(found["clusters"]), found["features"]) == (4, ["flops", "strided_share"])
    drawn = set(ElementTree.parse(tmp_path / "tree.svg").getroot().itertext())
    for one in found["clusters"]:
        assert one["representative"] in drawn & set(one["codelets"])
        assert one["improved"] == sum(bool(codelets[n]["best_speedup"]) for n in one["codelets"])
        assert bool(one["techniques"]) == bool(one["improved"])
        assert all(0 < helped["codelets"] <= one["improved"] for helped in one["techniques"])


@pytest.mark.parametrize("is_overview", [True, pytest.param(False, marks=needs_program("clang"))])
def test_a_report_stands_alone(cti, codelets, tmp_path, is_overview):
    best = max(codelets.values(), key=lambda row: row["best_speedup"] or 0)
    cti("report", *([] if is_overview else [best["name"], "odd"]), "-o", tmp_path / "r.html")
    text = (tmp_path / "r.html").read_text()
    assert not re.search(r"<script|<link|\b(src|href)=|url\(|@import", text)
    assert html.escape(best["best_recipe"]) in text
    expected = ["Dendrogram", "Representative"] if is_overview else ["line added", "&lt;script"]
    assert all(words in text for words in expected)
