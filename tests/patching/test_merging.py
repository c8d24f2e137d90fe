import pytest

from cti.patching import merging


def function(name):
    return f"static inline\nvoid {name}(void)\n{{\n    {name}_work();\n    return;\n}}\n"


@pytest.mark.parametrize("gap", ["", "\n"])
def test_an_edit_to_a_line_that_functions_share_goes_to_its_own_function(gap):
    def file(*functions):
        return gap.join(functions).encode()

    first, cold, hot = map(function, ("first", "cold", "hot"))
    new_first, new_hot = first.replace("return;", "done();"), f"CTI_FAST_MATH\n{hot}"
    carried = merging.carried_over(
        file(first, hot), file(new_first, new_hot), file(first, cold, hot)
    )
    assert carried == file(new_first, cold, new_hot)
