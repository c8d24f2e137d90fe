"""Finding the lines of a program that shape a launch."""

from pathlib import Path

import pytest

from cti.extraction.gpu.places import Files, Line


def written(folder, text):
    (path := folder / "main.cpp").write_text(text)
    return Files(folder, Path("/"), [path]), path


def numbers(places):
    return [int(place.split(":")[1]) for place in places]


@pytest.mark.parametrize(
    ("launch", "has_group", "total", "local"),
    [
        ("step(cl::EnqueueArgs(queue, cl::NDRange(n), cl::NDRange(group)), a);", True, [1], [2]),
        ("step(cl::EnqueueArgs(queue, cl::NDRange(n)), group);", False, [1], []),
        ("queue.enqueueNDRangeKernel(step, cl::NullRange, n);", False, [1], []),
        ("step<float><<<std::min(n, 9), group>>>(a);", True, [1], [2]),
    ],
)
def test_each_form_of_launch_gives_the_lines_of_its_sizes(
    tmp_path, launch, has_group, total, local
):
    files, path = written(tmp_path, f"int n = read();\nint group = 4;\nint a = 0;\n{launch}\n")
    found = files.launch([Line(path, 4)], 1, has_group=has_group)
    assert (numbers(found["total"]), numbers(found.get("local", []))) == (total, local)


def test_a_helpers_parameter_is_not_another_functions_variable(tmp_path):
    files, path = written(
        tmp_path,
        "void other() { int group = 7; }\n"
        "void run(int n, int group) {\n"
        "    step<<<n, group>>>();\n"
        "}\n"
        "int main() { run(9, 32); }\n",
    )
    assert numbers(files.launch([Line(path, 3), Line(path, 5)], 1, has_group=True)["local"]) == [5]


@pytest.mark.parametrize(
    ("later", "local"), [("group[0] = 4;", [1, 2]), ("group[0] = group[1] = 4;", [2])]
)
def test_a_line_whose_sizes_are_all_overwritten_is_not_named(tmp_path, later, local):
    launch = "clEnqueueNDRangeKernel(q, k, 2, 0, total, group, 0, 0, 0);"
    files, path = written(tmp_path, f"size_t group[2] = {{1, 8}};\n{later}\n{launch}\n")
    assert numbers(files.launch([Line(path, 3)], 2, has_group=True)["local"]) == local


def test_a_build_that_was_not_seen_is_named_only_if_it_is_the_only_one(tmp_path):
    files, path = written(tmp_path, "one.build();\n")
    assert files.build([], [path]) == "main.cpp:1: one.build();"
    files, path = written(tmp_path, "one.build();\ntwo.build();\n")
    assert files.build([], [path]) is None
