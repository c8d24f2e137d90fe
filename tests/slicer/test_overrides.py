"""A person's work in the output survives, and their names and comments reach it."""

import pytest

from cti.errors import InputError
from cti.slicer.slicing import slice_class
from tests.driver import THOROUGH, needs_program
from tests.slicer.agreement.building import run
from tests.slicer.needs import require_target
from tests.slicer.writing import EACH, slice_body, write_class

MAIN = """\
#include <cstdio>
#include "{header}"

struct Halved : {derived} {{
    void StepCmd(int n, int w, const float* in, float* a) override {{
        {derived}::StepCmd(n / 2, w, in, a);
    }}
}};

void print(Sample&& sample) {{
    float in[2] = {{1, 2}}, out[2] = {{}};
    sample.Run(2, 0, in, out);
    std::printf("%g %g\\n", out[0], out[1]);
}}

int main() {{ print(Sample()); print({derived}()); print(Halved()); }}
"""
EXTENSIONS = {"ispc": "ispc", "vulkan": "comp"}


def override(output, extension, old, new):
    path = output / "overrides" / f"Step.{extension}"
    path.write_text((output / "kernels" / path.name).read_text().replace(old, new))
    return path


@needs_program("cmake")
@pytest.mark.parametrize("target", ["ispc", "vulkan"] if THOROUGH else ["ispc"])
def test_an_override_is_still_in_effect_after_its_class_has_changed(tmp_path, target):
    require_target(target)
    folder = tmp_path / "my work"
    folder.mkdir()
    output, build = folder / "output", tmp_path / "build"
    slice_body(folder, EACH + "a[i] = in[i] * 3;", target)
    mine = override(output, EXTENSIONS[target], "3.0", "100.0")
    text = mine.read_text()

    sliced = slice_body(
        folder, EACH + "a[i] = in[i] * m_gain;", target, members="float m_gain = 5;"
    )
    (warning,) = sliced.warnings
    assert "sample.h:9: kernel1D_Step has changed since" in warning
    assert mine.read_text() == text
    assert mine in sliced.files

    (folder / "main.cpp").write_text(MAIN.format(header=sliced.header, derived=sliced.derived_name))
    run(
        "cmake",
        "-S",
        output,
        "-B",
        build,
        f"-DCTI_MAIN={folder}/main.cpp",
        "-DCMAKE_BUILD_TYPE=None",
    )
    run("cmake", "--build", build)
    assert run(build / "main").splitlines() == ["5 10", "100 200", "100 0"]


def test_the_warning_needs_a_change_of_meaning_and_lasts_until_the_override_is_edited(tmp_path):
    slice_body(tmp_path, EACH + "a[i] = 3;", "vulkan")
    mine = override(tmp_path / "output", "comp", "3.0", "4.0")
    assert not slice_body(tmp_path, f"\n// Three.\n{EACH} a[i]  =  3;", "vulkan").warnings
    for _ in range(2):
        assert "has changed" in slice_body(tmp_path, EACH + "a[i] = 5;", "vulkan").warnings[0]
    mine.write_text(mine.read_text().replace("4.0", "6.0"))
    assert not slice_body(tmp_path, EACH + "a[i] = 5;", "vulkan").warnings
    mine.rename(mine.with_name("Stop.comp"))
    assert "replaces no kernel" in slice_body(tmp_path, EACH + "a[i] = 5;", "vulkan").warnings[0]


def test_a_file_that_was_edited_in_place_or_was_there_before_is_kept(tmp_path):
    output = tmp_path / "output"
    output.mkdir()
    (output / "CMakeLists.txt").write_text("# Mine.\n")
    slice_body(tmp_path, EACH + "a[i] = 3;")
    kernel = output / "kernels" / "Step.ispc"
    kernel.write_text(edited := kernel.read_text().replace("3.0", "4.0"))
    warnings = slice_body(tmp_path, EACH + "a[i] = 5;").warnings
    assert (kernel.read_text(), (output / "CMakeLists.txt").read_text()) == (edited, "# Mine.\n")
    assert "5.0" in kernel.with_name("Step.ispc.new").read_text()
    assert [sum(part in one for one in warnings) for part in ("is kept", "has changed")] == [2, 1]
    with pytest.raises(InputError, match="holds Sample_ispc"):
        slice_body(tmp_path, EACH + "a[i] = 5;", "vulkan")
    merged = kernel.with_name("Step.ispc.new")
    merged.write_text("// Half merged.\n")
    assert "Step.ispc.new.new" in slice_body(tmp_path, EACH + "a[i] = 6;").warnings[0]
    assert merged.read_text() == "// Half merged.\n"
    kernel.unlink()
    slice_body(tmp_path, EACH + "a[i] = 6;")
    assert [path.name for path in kernel.parent.glob("*.new")] == [merged.name]


def test_nothing_is_written_through_a_link_that_leaves_the_output(tmp_path):
    for name in ("output", "elsewhere"):
        (tmp_path / name).mkdir()
    (tmp_path / "output" / "kernels").symlink_to(tmp_path / "elsewhere")
    with pytest.raises(InputError, match="kernels leads out of"):
        slice_body(tmp_path, EACH + "a[i] = 3;")
    assert not any((tmp_path / "elsewhere").iterdir())


def test_names_may_have_accents_and_a_string_keeps_its_bytes(tmp_path):
    head = "struct Été { virtual void Run(); void kernel1D_Étape(); const char* m_s; int m_i; };"
    (tmp_path / "Mon été.H").write_text(head)
    (tmp_path / "Mon été.CPP").write_bytes(
        '#include "Mon été.H"\nvoid Été::kernel1D_Étape() { m_i = 1; }\n'.encode()
        + "void Été::Run() { kernel1D_Étape(); m_s = ".encode()
        + b'"\xe9"; }'
    )
    output = tmp_path / "output"
    assert slice_class(tmp_path, "ispc", output).kernels == ("Étape",)
    assert b'm_s = "\xe9";' in (output / "Mon été_ispc.cpp").read_bytes()
    assert "void u00c9tu00e9_u00c9tape_kernel(" in (output / "kernels/Étape.ispc").read_text()


def test_a_comment_and_a_macros_value_stay_text(tmp_path):
    path = write_class(tmp_path, f"{EACH}{{\n// One\x85two\x0cthree\na[i] = 3; }}")
    slice_class(path, "ispc", tmp_path / "output", defines=['X=a[b[0]] "${c}"'])
    assert "// One\x85two\x0cthree\n" in (tmp_path / "output/kernels/Step.ispc").read_text()
    assert r'PUBLIC "X=a[b[0]] \"\${c}\"")' in (tmp_path / "output/CMakeLists.txt").read_text()


@pytest.mark.parametrize("target", EXTENSIONS)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "latin-1"])
def test_names_and_comments_reach_the_kernel_however_the_source_was_saved(
    tmp_path, target, encoding
):
    inside = " const float half_way = in[i] / LIMIT; // Größe\n a[i] = half_way;\n /* End. */"
    body = f"// Für alle.\n{EACH}{{\n{inside}\n}}"
    path = write_class(tmp_path, body, before="#define LIMIT 2.5f // ½")
    path.write_bytes(path.read_text().replace("\n", "\r\n").encode(encoding))
    sliced = slice_class(path, target, tmp_path / "output")
    kernel = (tmp_path / "output" / "kernels" / f"Step.{EXTENSIONS[target]}").read_text(encoding)
    for part in (
        "// Für alle.",
        "float half_way = ",
        "/ LIMIT;  // Größe",
        "/* End. */",
        "LIMIT = 2.5",
    ):
        assert part in kernel
    assert (
        "    StepCmd(n, w, in, a);\n}"
        in (tmp_path / "output" / sliced.header).with_suffix(".cpp").read_text()
    )
