"""The first thing that a confined child runs: it gives up its rights, and becomes the command.

    launcher.py SOCKET RULE… -- COMMAND…

A rule is KIND=VALUE: a path to `list`, `read`, `use` or `write` under Landlock, a resource's
`limit`, or a seccomp `filter` in hexadecimal. The last filter's listener is sent to SOCKET.
This starts before every timing, so it imports next to nothing.
"""

import _signal  # type: ignore[import-not-found]
import _socket
import ctypes
import os
import resource
import struct
import sys

FAILED = 125
SECCOMP = {"x86_64": 317, "aarch64": 277, "ppc64le": 358, "riscv64": 277}
CREATE_RULESET, ADD_RULE, RESTRICT_SELF = 444, 445, 446
PR_CAPBSET_DROP, PR_SET_NO_NEW_PRIVS, CAPABILITY_VERSION = 24, 38, 0x20080522
SET_MODE_FILTER, NEW_LISTENER, KEEP_SPECULATION = 1, 8, 4

EXECUTE, WRITE_FILE, READ_FILE, READ_DIR, REMOVE_DIR, REMOVE_FILE = (1 << n for n in range(6))
MAKE_DIR, MAKE_FILE, MOVE, TRUNCATE = (1 << n for n in (7, 8, 13, 14))
OF_A_FILE = EXECUTE | WRITE_FILE | READ_FILE | TRUNCATE
RIGHTS = {
    "list": READ_DIR,
    "read": EXECUTE | READ_FILE | READ_DIR,
    "use": WRITE_FILE | READ_FILE | READ_DIR | TRUNCATE,
    "write": OF_A_FILE | READ_DIR | REMOVE_DIR | REMOVE_FILE | MAKE_DIR | MAKE_FILE | MOVE,
}
SOCKETS_AND_SIGNALS, SCOPES_SINCE = 3, 6

libc = ctypes.CDLL(None, use_errno=True)


def landlock_version() -> int:
    return max(int(libc.syscall(CREATE_RULESET, None, 0, 1)), 0)


def main(warden: str, *words: str) -> None:
    end = words.index("--")
    rules, command = [word.partition("=")[::2] for word in words[:end]], words[end + 1 :]
    for name, _, limit in (value.partition(":") for kind, value in rules if kind == "limit"):
        which = getattr(resource, f"RLIMIT_{name}")
        hard = resource.getrlimit(which)[1]
        most = int(limit) if hard == resource.RLIM_INFINITY else min(int(limit), hard)
        resource.setrlimit(which, (most, most))
    with open("/proc/self/oom_score_adj", "wb") as score:  # noqa: PTH123
        score.write(b"1000")
    for number in (_signal.SIGPIPE, _signal.SIGXFSZ):  # Python ignores them, and that is inherited.
        _signal.signal(number, _signal.SIG_DFL)
    _drop_capabilities()
    if paths := [(RIGHTS[kind], path) for kind, path in rules if kind in RIGHTS]:
        _landlock(paths)
    _seccomp([bytes.fromhex(text) for kind, text in rules if kind == "filter"], int(warden))
    os.execv(command[0], command)


def _drop_capabilities() -> None:
    for capability in range(64):  # Only root can, and only root has any to lose.
        libc.prctl(PR_CAPBSET_DROP, capability, 0, 0, 0)
    _checked(libc.capset(struct.pack("Ii", CAPABILITY_VERSION, 0), bytes(24)), "capset")
    _checked(libc.prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "prctl")


def _landlock(paths: list[tuple[int, str]]) -> None:
    version = landlock_version()
    handled = (TRUNCATE << 1) - 1 if version >= 3 else TRUNCATE - 1
    wishes = struct.pack("QQQ", handled, 0, SOCKETS_AND_SIGNALS * (version >= SCOPES_SINCE))
    ruleset = _checked(libc.syscall(CREATE_RULESET, wishes, len(wishes), 0), "Landlock")
    for rights, path in paths:
        try:
            place = os.open(path, os.O_PATH)
        except OSError:
            continue
        allowed = rights & handled & (-1 if os.path.isdir(path) else OF_A_FILE)  # noqa: PTH112
        _checked(libc.syscall(ADD_RULE, ruleset, 1, struct.pack("=Qi", allowed, place), 0), path)
    _checked(libc.syscall(RESTRICT_SELF, ruleset, 0), "Landlock")


def _seccomp(filters: list[bytes], warden: int) -> None:
    def install(program: bytes, flags: int) -> int:
        code = ctypes.create_string_buffer(program)
        header = struct.pack("HP", len(program) // 8, ctypes.addressof(code))
        # Older kernels would otherwise turn store bypass off, and so change what is timed.
        flags |= KEEP_SPECULATION
        return int(libc.syscall(SECCOMP[os.uname().machine], SET_MODE_FILTER, flags, header))

    for program in filters[:-1]:
        _checked(install(program, 0), "seccomp")
    channel = _socket.socket(fileno=warden)
    # A container may have taken the one listener there can be. The warden then only counts.
    if (listener := install(filters[-1], NEW_LISTENER)) >= 0:
        rights = (_socket.SOL_SOCKET, _socket.SCM_RIGHTS, struct.pack("i", listener))
        channel.sendmsg([b"."], [rights])
        os.close(listener)
    channel.close()


def _checked(result: int, what: str) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), f"{what}: {os.strerror(ctypes.get_errno())}")
    return result


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except OSError as error:
        print(f"It cannot start confined: {error.strerror}", file=sys.stderr)
        sys.exit(FAILED)
