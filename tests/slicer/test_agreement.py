"""Generated classes give what their originals do."""

import re
import shutil
from types import SimpleNamespace

import pytest
from filelock import FileLock

from tests.driver import THOROUGH, needs_program
from tests.slicer.agreement import building
from tests.slicer.needs import require_target

TARGETS = ("ispc", "vulkan")


@pytest.fixture(scope="session", params=TARGETS)
def program(request, common_folder):
    require_target(request.param)
    folder = common_folder / f"agreement-{request.param}"
    with FileLock(f"{folder}.lock"):
        return (
            folder / "main" if (folder / "main").exists() else building.build(request.param, folder)
        )


@pytest.mark.parametrize("name", building.NAMES)
def test_a_class_agrees_with_its_original_at_every_size(program, name):
    (count,) = re.findall(rf"{name} agrees in (\d+) values", building.run(program, name))
    assert int(count) > 70_000


@needs_program("cmake")
@pytest.mark.parametrize("target", TARGETS)
def test_the_output_builds_with_cmake_alone_and_a_wrong_kernel_would_show(cti, tmp_path, target):
    require_target(target)
    output, build = tmp_path / "output", tmp_path / "build"
    words = ("--target", target, "--output", output, "--class", "Fade")
    made = cti.json("slice", building.CLASSES / "fade.cpp", *words)
    assert str(output / "CMakeLists.txt") in made["files"]
    main = shutil.copytree(building.HERE, tmp_path / "program") / "main.cpp"
    building.write_cases([SimpleNamespace(**made, class_name=made["class"])], main.parent)
    flags = f"-DCMAKE_CXX_FLAGS=-I{building.CLASSES} -I{building.VECTOR_TYPES} -w"
    quick = "-DCMAKE_BUILD_TYPE=" + ("Release" if THOROUGH else "None")
    building.run("cmake", "-S", output, "-B", build, f"-DCTI_MAIN={main}", flags, quick)
    building.run("cmake", "--build", build)
    assert "Fade agrees" in building.run(build / "main")

    if target == "ispc" or THOROUGH:
        (kernel,) = (f for f in (output / "kernels").iterdir() if f.suffix in (".ispc", ".comp"))
        assert "Quiet samples leave the track as it is" in kernel.read_text()
        kernel.write_text(kernel.read_text().replace("0.1f", "0.2f"))
        building.run("cmake", "--build", build)
        with pytest.raises(AssertionError, match="Fade differs at size"):
            building.run(build / "main")
