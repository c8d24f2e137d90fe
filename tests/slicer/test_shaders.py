"""The forms of Vulkan's code that a GPU's speed rests on. The agreement tests run them."""

import pytest

from cti.slicer.slicing import slice_class
from tests.slicer.writing import EACH, GRID, slice_body, write_class

AT = "const int at = y * w + x; "


@pytest.mark.parametrize(
    ("body", "is_stencil"),
    [
        (AT + "a[at] = in[at - w] + in[at];", True),
        (AT + "a[at] = in[at - 1] + in[at];", False),
        (AT + "if (in[at] > 0) continue; a[at] = in[at - w];", False),
    ],
)
def test_rows_that_read_the_same_elements_go_to_one_thread(tmp_path, body, is_stencil):
    slice_body(tmp_path, f"{GRID}{{ {body} }}", "vulkan", depth=2)
    shader = (tmp_path / "output/kernels/Step.comp").read_text()
    assert ("CTI_FOR_ROWS" in shader) == ("in_.at[(y - 1) * w + x]" in shader) == is_stencil


@pytest.mark.parametrize(
    ("before", "term", "waits"),
    [("m_x = 0;", "in[i]", False), ("m_i = 2;", "m_i", True), ("a[0] = 2;", "in[i]", True)],
)
def test_a_loop_waits_for_the_code_before_it_if_it_may_see_that(tmp_path, before, term, waits):
    slice_body(tmp_path, f"{before} {EACH} m_x += {term};", "vulkan")
    assert (".at_once()" not in (tmp_path / "output/sample_generated.cpp").read_text()) == waits


@pytest.mark.parametrize(
    ("before", "term"), [("first = 5;", "in[0]"), ("m_x = 5;", "first"), ("m_few[0] = 5;", "in[0]")]
)
def test_a_loop_waits_where_a_parameter_may_be_a_second_name(tmp_path, before, term):
    (path := tmp_path / "sample.h").write_text(f"""#include <vector>
        struct Sample {{
            std::vector<float> m_u, m_v, m_out;
            float m_x, m_few[4];
            virtual void Run(int n) {{ kernel1D_Step(n, m_v[0], n > 1 ? m_u.data() : m_v.data()); }}
            void kernel1D_Step(int n, float& first, const float* in)
            {{ {before} {EACH} m_out[i] = {term}; first += 1; }}
        }};""")
    slice_class(path, "vulkan", tmp_path / "output")
    assert ".at_once()" not in (tmp_path / "output/sample_generated.cpp").read_text()


@pytest.mark.parametrize(
    ("launch", "is_indexed"),
    [
        ("kernel1D_Step(n, w, in, a);", True),
        ("kernel1D_Step(n, w, in + 1, a);", False),
        ("++in; kernel1D_Step(n, w, in, a);", False),
    ],
)
def test_a_pointer_into_an_array_gets_no_index_that_may_be_negative(tmp_path, launch, is_indexed):
    """lavapipe follows such an index, and NVIDIA's driver does not."""
    path = write_class(tmp_path, f"{EACH} a[i] = in[i - w];")
    path.write_text(path.read_text().replace("kernel1D_Step(n, w, in, a);", launch))
    slice_class(path, "vulkan", tmp_path / "output")
    assert ("in_.at[i - w]" in (tmp_path / "output/kernels/Step.comp").read_text()) == is_indexed
