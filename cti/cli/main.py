"""The `cti` command. Its commands import what they need when they run, so that it starts fast."""

import atexit
import errno
import gc
import io
import os
import sys
from collections.abc import Callable, Sequence
from typing import Annotated, Any, NoReturn

import typer
from typer.core import TyperCommand

from cti import installation
from cti.cli import (
    accounts,
    codelets,
    console,
    demo,
    evaluating,
    exporting,
    hints,
    machine,
    measuring,
    mining,
    portability,
    profiling,
    programs,
    querying,
    serving,
    sharing,
    slicing,
    sparse,
    tuning,
    upkeep,
    variants,
)
from cti.errors import CtiError, InputError
from cti.plugin import discovery

INTERRUPTED = 130
FULL, FORBIDDEN = (errno.ENOSPC, errno.EDQUOT), (errno.EROFS, errno.EACCES)
PANELS: dict[str, dict[str, Callable[..., None]]] = {
    "Make a program faster": {"optimize": programs.optimize, "extract": programs.extract},
    "Make a kernel faster": {
        "import": codelets.import_,
        "run": measuring.run,
        "profile": profiling.profile,
        "hints": hints.hints,
        "tune": tuning.tune,
        "spmv": sparse.spmv,
        "slice": slicing.slice_,
        "patch": exporting.patch,
        "export": exporting.export,
        "demo": demo.demo,
    },
    "Explore": {
        "list": codelets.list_,
        "show": codelets.show,
        "edit": sharing.edit,
        "delete": sharing.delete,
        "portability": portability.portability,
        "attach": profiling.attach,
        "similar": mining.similar,
        "clusters": mining.clusters,
        "query": querying.query,
        "report": querying.report,
        "evaluate": evaluating.evaluate,
    },
    "Share": {
        "serve": serving.serve,
        "worker": serving.worker,
        "token": accounts.token,
        "push": sharing.push,
        "pull": sharing.pull,
    },
    "This machine and its repository": {
        "devices": machine.devices,
        "plugins": machine.plugins,
        "doctor": machine.doctor,
        "init": upkeep.init,
        "check": upkeep.check,
        "backup": upkeep.backup,
        "restore": upkeep.restore,
        "record": upkeep.record,
    },
}
FAMILIES: dict[str, tuple[str, str, dict[str, Callable[..., None]]]] = {
    "variant": (
        "Make a kernel faster",
        "Check and time your own rewrite, and pass it on.",
        {"add": variants.add, "list": variants.list_},
    ),
    "results": (
        "Explore",
        "Move trials between CTI and other tools.",
        {"import": tuning.import_results, "export": tuning.export_results},
    ),
    "remote": (
        "Share",
        "Name the servers to push to and pull from.",
        {
            "add": sharing.add_remote,
            "list": sharing.list_remotes,
            "remove": sharing.remove_remote,
            "search": sharing.browse_remote,
        },
    ),
    "user": (
        "Share",
        "Add members to this repository, or shut them out.",
        {
            "add": accounts.add_user,
            "list": accounts.list_users,
            "password": accounts.password,
            "disable": accounts.disable,
            "enable": accounts.enable,
        },
    ),
    "group": (
        "Share",
        "Put members in the groups that codelets are shared with.",
        {"add": accounts.join, "list": accounts.list_groups, "remove": accounts.leave},
    ),
}
"""Each one's panel, help and commands."""


def main(words: Sequence[str] | None = None) -> NoReturn:
    # Imports make few cycles and many objects. Searching those, as they come and again at the
    # exit, would take a quarter of a short command's time.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # An ASCII terminal has no × or µ.
    words = _with_json_last(list(sys.argv[1:] if words is None else words) or ["--help"])
    as_json = "--json" in words[: _end_of_options(words)]
    try:
        code = _app()(hints.with_remote_named(words), prog_name="cti", standalone_mode=False)
        sys.stdout.flush()
    except CtiError as error:
        _fail(str(error), 2 if isinstance(error, InputError) else 1, as_json)
    except typer.TyperException as error:
        _fail(_about_usage(error, words), 2, as_json)
    except (KeyboardInterrupt, typer.Abort):
        code = INTERRUPTED
    except BrokenPipeError:  # As in `cti list | head`.
        _discard_output()
        code = 1
    except OSError as error:
        if error.errno not in FULL + FORBIDDEN:
            raise
        _fail(_about_a_disk(error), 1, as_json)
    if code == INTERRUPTED:
        _fail("Interrupted. The trials that had finished are stored.", code, as_json)
    sys.exit(code or 0)


def _end_of_options(words: list[str]) -> int:
    return words.index("--") if "--" in words else len(words)


def _with_json_last(words: list[str]) -> list[str]:
    """So that `cti --json list` is `cti list --json`."""
    if words[0] != "--json" or len(words) == 1:
        return words
    end = _end_of_options(words)
    return [*words[1:end], "--json", *words[end:]]


def _about_usage(error: typer.TyperException, words: list[str]) -> str:
    context, problem = getattr(error, "ctx", None), error.format_message()
    sentences = [problem if problem.endswith((".", "?")) else f"{problem}."]
    is_of_a_program = words[0] in ("extract", "optimize") or "--build" in words
    if is_of_a_program and problem.startswith("No such option"):
        sentences.append("Quote the build command, and put `--` before the program.")
    sentences.append(f"See `{context.command_path if context else 'cti'} --help`.")
    return " ".join(sentences)


def _about_a_disk(error: OSError) -> str:
    problem = f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    if error.errno in FORBIDDEN:
        return problem
    return f"{problem} Make room, or move CTI's files with CTI_CACHE, CTI_HOME or TMPDIR."


class _Command(TyperCommand):
    def get_params(self, ctx: Any) -> list[Any]:
        """The help would show `<bool>` beside a flag, as if it took a value."""
        parameters = super().get_params(ctx)
        for flag in (one for one in parameters if getattr(one, "is_flag", False)):
            flag.metavar = ""
        return parameters


def _app() -> typer.Typer:
    app = typer.Typer(
        help="Hand it a slow program, get back a checked, measured patch.",
        callback=_before_any_command,
        context_settings={"help_option_names": ["--help", "-h"]},
        pretty_exceptions_enable=False,
    )
    for name, command in discovery.commands.working.items():  # First, so that built-ins win.
        app.command(name, cls=_Command, rich_help_panel="From plugins")(command.run)
    for panel, commands in PANELS.items():
        for name, function in commands.items():
            app.command(name, cls=_Command, rich_help_panel=panel)(function)
    for name, (panel, summary, commands) in FAMILIES.items():
        family = typer.Typer(help=summary)
        for word, function in commands.items():
            family.command(word, cls=_Command)(function)
        app.add_typer(family, name=name, rich_help_panel=panel)
    return app


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"cti {installation.version()}")
        raise typer.Exit


def _before_any_command(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    installation.require_posix()


def _fail(message: str, code: int, as_json: bool) -> NoReturn:
    console.warn(message, "red")
    try:
        if as_json:
            console.print_json({"error": message})
        sys.stdout.flush()
    except OSError:
        _discard_output()
    sys.exit(code)


def _discard_output() -> None:
    """Python would try to write it again at the exit, and complain."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
