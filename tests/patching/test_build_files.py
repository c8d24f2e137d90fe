"""Flags for one source, checked by building: each source says whether it saw them."""

import codecs
import os
import subprocess
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cti.patching.build_files import can_take_flags, with_flags
from tests.driver import THOROUGH, needs_program

FLAGS = ["-DHOT", "-O3"]
WANTS_THEM = (
    "#if !defined HOT || !defined __OPTIMIZE__\n#error no flags\n#endif\nvoid hot(void) {}\n"
)
REFUSES_THEM = "#ifdef HOT\n#error flags\n#endif\n"
MAIN = f"{REFUSES_THEM}void hot(void);\nint main(void) {{ hot(); }}\n"
LINK = "app: main.o hot.o\n\t$(CC) -o $@ $^\n"
CMAKE = "cmake_minimum_required(VERSION 3.11)\nproject(app C)\n"


def write(folder, files):
    for path, content in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content if isinstance(content, bytes) else content.encode())


def run(folder, command):
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("MAKE", "MFLAGS"))}
    done = subprocess.run(
        ["sh", "-c", command], cwd=folder, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


def builds(folder, files, command, source="hot.c"):
    write(folder, {source: WANTS_THEM, "main.c": MAIN, **files})
    write(folder, with_flags(folder, {source: FLAGS}))
    run(folder, f"{command} && ./app")


MAKEFILES = {
    "built-in rule": LINK,
    "pattern rule": f"{LINK}%.o: %.c\n\t$(CC) -c $< -o $@ -O0 $(CFLAGS)\n",
    "suffix rule": f'{LINK}.c.o: any.h\n\t@echo "Building $<"\n\t$(CC) -c -o $@ $< # quietly\n',
    "static pattern": f"O = main.o hot.o\n{LINK}$(O): %.o: %.c\n\t$(CC) -c $<\n",
    "own rule": f"COMPILE = $(CC) -c\n{LINK}hot.o: hot.c\n\tcd .; ${{COMPILE}} \\\n\t  hot.c\n",
    "shared rule": f"{LINK}main.o hot.o:\n\t$(CC) -c $*.c\n",
    "wildcard": "O := $(patsubst %.c,%.o,$(wildcard *.c))\napp: $(O)\n\t$(CC) $(O) -o app\n",
    "functions": "S = $(filter-out x.c,$(notdir $(subst .y,.c,a/main.y a/hot.y x.y)))\n"
    "O = $(addprefix ./,$(addsuffix .o,$(basename $(sort $(S)))))\napp: $(O)\n\t$(CC) $^ -o app\n",
    "one command": "S = main.c hot.c\napp: $(S)\n\t@$(CC) -O0 $(S) -o $@ -lm\n",
    "one command, all sources": "app:\n\tgcc *.c -o app\n",
    "one command, prerequisites": "app: main.c hot.c\n\t$(CC) -o $@ $^\n",
    "one command, kept quiet": "Q = @\napp: main.c hot.c\n\t$(Q)$(CC) -o $@ $^\n",
    "one command, after another": "app:\n\t@cd . && \\\n\tcc main.c hot.c -L . -o app\n",
    "programs of one rule": "app: main hot\n\tcc main hot -o $@\nmain hot:\n\tcc -r $@.c -o $@\n",
    "other tools": f"{LINK}main.o: tags\ntags:\n\tsort -o tags hot.c\n",
    "line endings": f"{LINK}%.o: %.c\n\t$(CC) -c $<\n# The end.".replace("$^\n", "$^\n\r\n"),
}


@pytest.mark.parametrize("kind", MAKEFILES)
def test_a_makefile_gives_flags_to_one_source(tmp_path, kind):
    builds(tmp_path, {"Makefile": MAKEFILES[kind]}, "make CFLAGS=-O0")


def test_a_source_that_is_compiled_apart_keeps_its_options_and_its_object(tmp_path):
    files = {
        "Makefile": "LDFLAGS = -DOWN -lm\napp: main.c hot.c\n\t$(CC) $^ -o $@ $(LDFLAGS)\n",
        "hot.c": f"#ifndef OWN\n#error dropped\n#endif\n{WANTS_THEM}",
        "hot.o": "Another rule's.",
    }
    builds(tmp_path, files, "make")
    assert [path.read_text() for path in tmp_path.glob("*.o")] == ["Another rule's."]


def test_every_source_of_a_command_may_get_flags(tmp_path):
    makefile = "app:\n\t$(CC) -c hot.c two.c\n\t$(CC) main.c hot.o two.o -o app\n"
    files = {"hot.c": WANTS_THEM, "two.c": WANTS_THEM.replace("hot", "two"), "main.c": MAIN}
    write(tmp_path, {"Makefile": makefile, **files})
    write(tmp_path, with_flags(tmp_path, {"hot.c": FLAGS, "two.c": FLAGS}))
    run(tmp_path, "make")


def test_a_second_patch_keeps_the_flags_of_the_first(tmp_path):
    write(tmp_path, {"Makefile": MAKEFILES["pattern rule"], "hot.c": WANTS_THEM, "main.c": MAIN})
    for flag in FLAGS:
        write(tmp_path, with_flags(tmp_path, {"hot.c": [flag]}))
    run(tmp_path, "make")


@pytest.mark.parametrize(
    "makefile",
    ["ALL = -DOWN main.c hot.c\napp:\n\t$(CC) $(ALL) -o app\n", "%: %.c main.c\n\tcc $^ -o $@\n"],
)
def test_flags_are_refused_where_they_cannot_be_kept_apart(tmp_path, makefile):
    write(tmp_path, {"Makefile": makefile, "hot.c": WANTS_THEM, "main.c": MAIN})
    assert not can_take_flags(tmp_path, "hot.c")


@pytest.mark.parametrize(("source", "other"), [("a/hot.c", "b/hot.c"), ("ö.c", "ü.c")])
def test_sources_that_are_compiled_apart_get_an_object_each(tmp_path, source, other):
    files = {source: WANTS_THEM, other: WANTS_THEM.replace("hot(", "warm("), "main.c": MAIN}
    write(tmp_path, {**files, "Makefile": f"app:\n\tcc main.c {source} {other} -o app\n"})
    write(tmp_path, with_flags(tmp_path, {source: FLAGS, other: FLAGS}))
    run(tmp_path, "make && ./app")


def test_a_flag_may_hold_a_comma(tmp_path):
    files = {"hot.c": WANTS_THEM, "old/hot.c": "", "main.c": MAIN}
    write(tmp_path, {**files, "Makefile": MAKEFILES["pattern rule"]})
    write(tmp_path, with_flags(tmp_path, {"hot.c": ["-Wp,-DHOT", "-O3"]}))
    run(tmp_path, "make && ./app")


def test_names_and_comments_may_be_in_any_encoding(tmp_path):
    write(tmp_path, {"CMakeLists.txt": b"# Gr\xf6\xdfe\nadd_executable(app ${S})\n", "核/é.c": ""})
    text = with_flags(tmp_path, {"核/é.c": FLAGS})["CMakeLists.txt"]
    assert text.startswith(b"# Gr\xf6\xdfe\n")
    assert "核/é.c".encode() in text


@pytest.mark.parametrize(
    "makefile",
    [
        "%.o: %.c\n\t$(CC) -c '$<' -o '$@'\napp: main.o é\\ hot.o\n\t$(CC) *.o -o app\n",
        "C = gcc\napp:\n\t$(C) main.c 'é hot.c' -o app\n",
        "app: é\\ hot.o\n\tcc main.c '$<' -o app\né\\ hot.o: é\\ hot.c\n\tcc -c \"$<\"\n",
    ],
)
def test_a_makefile_keeps_its_mark_and_line_ends_and_may_name_any_file(tmp_path, makefile):
    saved = codecs.BOM_UTF8 + makefile.replace("\n", "\r\n").encode()
    builds(tmp_path, {"Makefile": saved}, "make app", "é hot.c")
    patched = (tmp_path / "Makefile").read_bytes()
    assert patched.rfind(codecs.BOM_UTF8) == 0
    assert patched.count(b"\n") == patched.count(b"\r\n")


PIECES = r"""$ $( ${ ) } ( $(A) $(A:.c=.o) $< $@ $^ A = := += : ; | % %.o %.c hot.c main.c hot.o *.c
cc -c -o cd && ' " ` \ # define endef include ifdef Makefile wildcard patsubst , .c.o . / [ é
add_executable( LTLIBRARIES"""


@settings(max_examples=1000 if THOROUGH else 60)
@given(
    st.sampled_from(["Makefile", "Makefile.am", "CMakeLists.txt", "build.sh"]),
    st.sampled_from(list(MAKEFILES.values())),
    st.lists(
        st.tuples(
            st.integers(0, 120), st.sampled_from([*PIECES.split(), "\0", " ", "\n", "\n\t", "\r"])
        )
    ),
)
def test_a_damaged_build_file_gets_the_flags_or_stays(tmp_path_factory, name, text, damage):
    for at, piece in damage:
        text = text[:at] + piece + text[at:]
    write(folder := tmp_path_factory.mktemp("damaged"), {name: text, "hot.c": "", "main.c": ""})
    assert all(b"-DHOT" in new for new in with_flags(folder, {"hot.c": FLAGS}).values())


@pytest.mark.parametrize("sign", ["=", ":="])
def test_variables_that_multiply_each_other_come_to_an_end(tmp_path, sign):
    lines = [f"V{n + 1} {sign} {f'$(V{n})' * 10}\n" for n in range(11)]
    write(tmp_path, {"Makefile": f"V0 = x\n{''.join(lines)}{LINK}", "hot.c": ""})
    assert can_take_flags(tmp_path, "hot.c")


def test_an_included_rule_serves_a_source_in_another_folder(tmp_path):
    files = {
        "Makefile": f"VPATH = src\n{LINK}include rules.mk\n",
        "rules.mk": "%.o: %.c\n\t$(CC) -c $<\n",
    }
    builds(tmp_path, files, "make", "src/hot.c")


def test_a_namesake_in_another_folder_gets_nothing(tmp_path):
    makefile = "app: main.o a/hot.o b/hot.o\n\t$(CC) -o $@ $^\n%.o: %.c\n\t$(CC) -c $< -o $@\n"
    builds(tmp_path, {"Makefile": makefile, "b/hot.c": REFUSES_THEM}, "make", "a/hot.c")


def test_a_makefile_of_another_name_is_found(tmp_path):
    builds(tmp_path, {"Makefile.gnu": LINK}, "make -f Makefile.gnu")


@needs_program("gfortran")
def test_fortran_modules_are_written_before_the_source_that_uses_them(tmp_path):
    files = {
        "Makefile": "app: kinds.f90 hot.F90 main.f90\n\tgfortran $^ -o $@\n",
        "kinds.f90": "module kinds\nend module\n",
        "hot.F90": "#ifdef HOT\nmodule work\nuse kinds\nend module\n#endif\n",
        "main.f90": "use work\nend\n",
    }
    builds(tmp_path, files, "make", "hot.F90")


@pytest.mark.parametrize(
    "commands", ["$CC -c hot.c\n$CC main.c hot.o -o app", "$CC main.c hot.c -o app -lm 2>&1"]
)
def test_a_script_gives_flags_to_one_source(tmp_path, commands):
    builds(tmp_path, {"build.sh": f"set -e\nCC=${{CC:-gcc}}\n{commands}\n"}, "sh build.sh")


@needs_program("cmake")
def test_cmake_gives_flags_in_the_folder_that_makes_the_target(tmp_path):
    hot = ["gathered/one.c", "library/hot.c", "handed/up.c"]
    files = {
        "CMakeLists.txt": f"{CMAKE}file(GLOB S *.c gathered/*.c)\nadd_executable(app ${{S}})\n"
        "add_subdirectory(library)\nadd_subdirectory(handed)\ntarget_link_libraries(app hot)",
        "library/CMakeLists.txt": "add_compile_options(-O0)\nadd_library(hot hot.c)\n",
        "handed/CMakeLists.txt": "target_sources(app PRIVATE ${CMAKE_CURRENT_LIST_DIR}/up.c)\n",
        "main.c": MAIN,
        **{path: WANTS_THEM.replace("hot", Path(path).stem) for path in hot},
    }
    write(tmp_path, files)
    write(tmp_path, with_flags(tmp_path, dict.fromkeys(hot, FLAGS)))
    run(tmp_path, "cmake . && make && ./app")


@needs_program("automake")
def test_automake_need_not_run_again(tmp_path):
    files = {
        "configure.ac": "AC_INIT(app, 1)\nAM_INIT_AUTOMAKE([foreign no-dependencies])\n"
        "AM_MAINTAINER_MODE\nAC_PROG_CC\nAC_CONFIG_FILES(Makefile)\nAC_OUTPUT\n",
        "Makefile.am": "bin_PROGRAMS = app\napp_SOURCES = main.c hot.c\napp_CFLAGS = -Wall\n",
    }
    write(tmp_path, files)
    run(tmp_path, "aclocal && automake -a && autoconf")
    builds(tmp_path, {}, "./configure CFLAGS=-O0 && make")
    assert "-DHOT" in (tmp_path / "Makefile.am").read_text()


def test_a_source_that_nothing_builds_cannot_take_flags(tmp_path):
    write(tmp_path, {"hot.c": WANTS_THEM, "main.c": MAIN})
    assert not can_take_flags(tmp_path, "hot.c")
    write(tmp_path, {"Makefile": "app: main.c\n\t$(CC) main.c -o app\nlist:\n\twc hot.c\n"})
    assert not can_take_flags(tmp_path, "hot.c")
    assert can_take_flags(tmp_path, "main.c")
