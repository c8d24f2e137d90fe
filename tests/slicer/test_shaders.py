"""The forms of Vulkan's code that a GPU's speed rests on. The agreement tests run them."""

import pytest

from tests.slicer.writing import EACH, GRID, slice_body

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
