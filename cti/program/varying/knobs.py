"""How each parameter reaches a program. Its copy is edited, so that any compiler will do."""

import dataclasses
import hashlib
import os
import re
import shlex
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePath

from cti.codelet.expressions import Value
from cti.errors import InputError, did_you_mean
from cti.program.commands import Commands
from cti.program.varying import texts
from cti.program.workspace import Workspace
from cti.tuning import definitions
from cti.tuning.definitions import Definition, Edit, Kind, spelled

Values = Mapping[str, Value]

COMMAND = "--build"
"""The name under which the build command counts as a file."""
FLAG_VARIABLES = ("CFLAGS", "CXXFLAGS", "CPPFLAGS", "FFLAGS", "FCFLAGS", "NVCC_APPEND_FLAGS")
READ_BY_RUNTIMES = re.compile(
    r"(G?OMP|KMP|LIBOMPTARGET|ACC|NV\w*|PGI|CUDA|CUBLAS|NCCL|HIP|HSA|ROC\w*|AMD|GPU|KOKKOS|SYCL"
    r"|ONEAPI|ZE|OCL|POCL|MKL|OPENBLAS|BLIS|TBB|MALLOC|GLIBC|LD|OMPI|MPICH|I_MPI|UCX|GFORTRAN)_"
)
PLACEHOLDER = re.compile(r"(?<!\$)\{(\w+)\}")
PLAIN, PLAIN_WORDS = re.compile(r"[\w.+=/:,-]+"), re.compile(r"[\w.+=/:, -]+")


@dataclass(frozen=True)
class Knob:
    name: str
    definitions: Sequence[Definition] = ()
    users: Sequence[str] = ()
    """The sources that name it outside comments and strings."""
    is_given: bool = False
    """Whether sources expect it from the compiler's command line. They then get it at their top."""
    is_switch: bool = False
    """Whether they ask only if it is defined. With 0 or false it then is not."""
    is_routed: bool = False
    """Whether the person's commands pass it on themselves."""
    is_built: bool = False
    """Whether another value takes another build."""
    is_read: bool = False
    """Whether something seems to look for it in the environment."""
    present: Value | None = None
    """The program's own value, where that can be read."""

    def macro(self, value: Value) -> str:
        if self.is_switch and not value:
            return f"#undef {self.name}"
        return f"#define {self.name} {definitions.as_macro(value)}"

    def edit(self, place: Definition, value: Value) -> Edit | None:
        """None where make or CMake would take the value for more than text."""
        value = place.fitted(value)
        if place.is_directive:
            return Edit(
                place.start, place.span[1], self.macro(value) + "\n" * place.value.count("\n")
            )
        text = definitions.as_macro(value) if place.value.isdigit() else spelled(value)
        if place.kind is Kind.CONSTANT or PLAIN.fullmatch(text):
            return Edit(*place.span, text)
        is_make = place.kind is Kind.VARIABLE and not place.file.endswith((".sh", ".txt", ".cmake"))
        return Edit(*place.span, text) if is_make and PLAIN_WORDS.fullmatch(text) else None

    def require_writable(self, listed: Sequence[Value]) -> None:
        """Otherwise the program would be measured with its own value, under another's name."""
        for place in () if self.is_given else definitions.deciding(self.definitions):
            if odd := [value for value in listed if not self.edit(place, value)]:
                where = "the build command" if place.file == COMMAND else place.file
                raise InputError(
                    f'--param: "{odd[0]}" needs quoting to stand for {self.name} in {where}. Pass '
                    f"it through a command instead, as in: make {self.name}={{{self.name}}}"
                )


class Knobs:
    """`variables` are the parameters that only the environment carries."""

    def __init__(
        self,
        workspace: Workspace,
        lists: Mapping[str, Sequence[Value]],
        variables: Collection[str] = (),
        sizes: Mapping[str, int] = {},
    ) -> None:
        self._commands, self._sizes, self._variables = workspace.commands, sizes, variables
        self._sources, self._scripts = texts.of(workspace)
        self.all = {name: self._knob(name, listed) for name, listed in lists.items()}
        for name, knob in self.all.items():
            if not knob.is_routed:
                knob.require_writable(lists[name])
        self.baseline = {
            name: lists[name][0] if knob.present is None else knob.present
            for name, knob in self.all.items()
        }

    @property
    def digest(self) -> str:
        """Of the commands, the sources and the build files."""
        parts = [self._commands.build, self._commands.run, self._sources, self._scripts]
        return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]

    @property
    def runtime(self) -> str | None:
        """The back end whose devices the sources seem to use."""
        for runtime, sign in (
            ("opencl", "clCreateContext|cl::Context"),
            ("cuda", "<<<|cudaMalloc"),
        ):
            if any(re.search(sign, text) for text in self._sources.values()):
                return runtime
        return None

    def give_undefined(self) -> None:
        """The program does not build as it stands, so it may lack those that nothing defines."""
        for name, knob in self.all.items():
            if knob.users and not (knob.definitions or knob.is_routed):
                self.all[name] = dataclasses.replace(knob, is_given=True, is_built=True)

    def require_reached(self) -> None:
        """Once the program builds, a name that nothing defines is no macro."""
        for name, knob in self.all.items():
            if not (knob.is_built or knob.is_routed or knob.is_read):
                raise InputError(
                    f"--param: {knob.users[0]} names {name}, but not as a macro or with a plain "
                    f"value. Define it as one, put {{{name}}} in a command, or use --env."
                )

    def built(self, values: Values) -> str:
        """The same for configurations that can share a build."""
        return repr([values.get(name) for name, knob in self.all.items() if knob.is_built])

    def commands(self, values: Values) -> Commands:
        filled = {name: spelled(value) for name, value in {**self._sizes, **values}.items()}
        build = definitions.edited(self._commands.build, self._edits(values)[COMMAND])
        return dataclasses.replace(
            self._commands,
            build=PLACEHOLDER.sub(lambda at: _for_shell(at, filled), build),
            run=tuple(
                PLACEHOLDER.sub(lambda at: filled.get(at[1], at[0]), word)
                for word in self._commands.run
            ),
        )

    def environment(self, values: Values) -> dict[str, str]:
        return {name: spelled(value) for name, value in values.items()}

    def files(self, values: Values) -> dict[str, str]:
        known, edits = self._sources | self._scripts, self._edits(values)
        return {
            file: definitions.edited(known[file], own)
            for file, own in edits.items()
            if file != COMMAND
        }

    @property
    def compiled(self) -> list[str]:
        return [file for file in self._sources if not file.endswith(".in")]

    def advice(self, values: Values) -> Iterator[str]:
        """What the person changes, to keep these values."""
        for name, value in values.items():
            knob, text = self.all[name], spelled(value)
            places = definitions.deciding(knob.definitions)
            if repr(value) == repr(knob.present):
                continue
            if knob.is_routed:
                yield f"Give {name} as {text} in your commands."
            elif places and not (knob.is_given and places[0].kind is Kind.DEFAULT):
                yield from (self._sentence(knob, place, value) for place in places[:5])
            elif knob.is_switch and not value:
                yield f"Compile without -D{name}."
            elif knob.is_given:
                option = f"-D{name}={definitions.as_macro(value)}"
                yield f"Compile with {shlex.quote(option)}."
            else:
                verb = "Build and run" if knob.is_built else "Run"
                yield f"{verb} with {name}={shlex.quote(text)} in the environment."

    def _sentence(self, knob: Knob, place: Definition, value: Value) -> str:
        if place.file == COMMAND:
            return (
                f"In the build command, change {knob.name} from {place.value} to {spelled(value)}."
            )
        where = f"{place.file}:{place.line}"
        if knob.is_switch and not value:
            return f"{where}: remove the definition of {knob.name}."
        new = spelled(place.fitted(value))
        return f"{where}: change {knob.name} from {place.value or 'nothing'} to {new}."

    def _edits(self, values: Values) -> dict[str, list[Edit]]:
        edits: dict[str, list[Edit]] = defaultdict(list)
        tops: dict[str, str] = defaultdict(str)
        for name, value in values.items():
            knob = self.all[name]
            for place in knob.definitions:
                edits[place.file] += filter(None, [knob.edit(place, value)])
            for file in knob.users if knob.is_given else ():
                tops[file] += f"#undef {name}\n{knob.macro(value)}\n"
        for file, top in tops.items():
            edits[file].append(Edit(0, 0, f"{top}#line 1\n"))
        return edits

    def _knob(self, name: str, listed: Sequence[Value]) -> Knob:
        build, run = self._commands.build, " ".join(self._commands.run)
        passed = re.compile(rf"\{{{name}\}}|\$\{{?{name}\b")
        scripts = {f: text for f, text in self._scripts.items() if definitions.mentions(name, text)}
        is_routed = bool(passed.search(f"{build} {run}"))
        is_built = bool(scripts) or definitions.mentions(name, build)
        if name in self._variables:
            present = _inherited(name, listed)
            return Knob(name, is_routed=is_routed, is_built=is_built, is_read=True, present=present)
        sources = {f: text for f, text in self._sources.items() if name.lower() in text.lower()}
        is_read = _is_read(name, sources, self._commands)
        found = _definitions(name, sources, scripts, build)
        if not (found or is_read):
            found = [d for f, t in sources.items() for d in definitions.of_variable(name, f, t)]
        code = {file: definitions.bare(file, text) for file, text in sources.items()}
        users = [file for file, text in code.items() if definitions.mentions(name, text)]
        if not (found or users or is_read or is_built or is_routed):
            advice = did_you_mean(name, set(definitions.identifiers(self._sources)) - {name})
            raise InputError(
                f'--param: no source or build file in this folder names "{name}".{advice} '
                "Call CTI in the folder that holds the sources, put "
                f"{{{name}}} in a command, or use --env for a variable that a library reads."
            )
        used = "\n".join(code[file] for file in users)
        flags = [build, *scripts.values(), *(os.environ.get(v, "") for v in FLAG_VARIABLES)]
        is_given = _is_given(name, found, used, "\n".join([*flags, *sources.values()]))
        knob = Knob(
            name,
            found,
            users,
            is_given=is_given,
            is_switch=definitions.is_switch(name, used, listed),
            is_routed=is_routed,
            is_built=is_built or is_given or bool(found),
            is_read=is_read,
        )
        return dataclasses.replace(knob, present=_present(knob, listed, flags))


def _present(knob: Knob, listed: Sequence[Value], flags: Sequence[str]) -> Value | None:
    """The program's own value. `flags` are the texts that may pass it to the compiler."""
    found = knob.definitions
    if knob.is_routed:
        return None
    if not found and knob.is_switch:
        is_passed = any(definitions.mentions(knob.name, text) for text in flags)
        return None if is_passed else definitions.as_listed("0", listed)
    if not found:
        return _inherited(knob.name, listed)
    if knob.is_switch and not all(one.value in ("ON", "OFF") for one in found):
        return None
    if knob.is_given and all(one.kind is Kind.DEFAULT for one in found):  # As for -DTILE=$(EDGE).
        return None
    return definitions.present_value(found, listed)


def _inherited(name: str, listed: Sequence[Value]) -> Value | None:
    return definitions.as_listed(os.environ[name], listed) if name in os.environ else None


def _definitions(
    name: str, sources: Mapping[str, str], scripts: Mapping[str, str], build: str
) -> list[Definition]:
    """Without those that CMake fills in from a variable."""
    found = [
        *(d for f, text in sources.items() for d in definitions.in_source(name, f, text)),
        *(d for f, text in scripts.items() for d in definitions.in_build_file(name, f, text)),
        *definitions.in_command(name, COMMAND, build),
    ]
    if not any(one.kind in (Kind.VARIABLE, Kind.COMMAND) for one in found):
        return found
    filled = {PurePath(f).stem for f, text in sources.items() if f.endswith(".in") and "@" in text}
    return [one for one in found if PurePath(one.file).name.removesuffix(".in") not in filled]


def _is_given(name: str, found: Sequence[Definition], code: str, flags: str) -> bool:
    """Not where the source defines it: a macro named N must not come before system headers."""
    if not code or any(one.kind <= Kind.CONSTANT for one in found):
        return False
    if re.search(rf"-D ?{name}\b|(?i:definitions)[^()]*(\([^()]*?)?\b{name}\b", flags):
        return True
    return not found and bool(re.search(rf"(?m)^[ \t]*#[ \t]*(el)?if.*\b{name}\b", code))


def _is_read(name: str, sources: Mapping[str, str], commands: Commands) -> bool:
    """By the sources, a well-known runtime, or a program or script that the command names."""
    if READ_BY_RUNTIMES.match(name) or any(
        re.search(f"[\"']{name}[\"']", t) for t in sources.values()
    ):
        return True
    paths = (commands.folder / word for word in commands.run)
    small = (p for p in paths if os.path.isfile(p) and p.stat().st_size < 1 << 28)  # noqa: PTH113
    contents = (path.read_bytes() for path in small)
    return any(
        re.search(rb"\b%b\b" % name.encode(), content) and not (sources and b"\0" in content)
        for content in contents
    )


def _for_shell(placeholder: re.Match[str], values: Mapping[str, str]) -> str:
    """Its value as one word, inside whichever quotes it stands."""
    if (value := values.get(placeholder[1])) is None:
        return placeholder[0]
    before = placeholder.string[: placeholder.start()]
    closed = re.match(r"""(?:\\.|'[^']*'|"(?:\\.|[^"\\])*"|[^'"\\])*""", before, re.S)
    quote = before[closed.end() :][:1] if closed else ""
    return value if PLAIN.fullmatch(value) else f"{quote}{shlex.quote(value)}{quote}"
