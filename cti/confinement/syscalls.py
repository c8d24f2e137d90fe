"""The seccomp filters: which system calls confined code may make, and with what."""

import errno
import functools
import socket
import tempfile
from collections.abc import Iterator
from typing import Any

# Any other fails as unknown, which libraries are ready for. Among them are all that reach another
# process, leave the process group, connect, link, mount, or hold memory that no process owns.
ALLOWED = """
read write readv writev pread64 pwrite64 preadv pwritev lseek sendfile close close_range
open openat creat stat fstat lstat newfstatat statx statfs fstatfs access faccessat faccessat2
getdents getdents64 readlink readlinkat getcwd chdir fchdir mkdir mkdirat rmdir unlink unlinkat
rename renameat renameat2 ftruncate fsync fdatasync fadvise64 flock fcntl ioctl dup dup2 dup3
pipe pipe2 poll ppoll select pselect6 epoll_create epoll_create1 epoll_ctl epoll_wait epoll_pwait
eventfd eventfd2 timerfd_create timerfd_settime
socket socketpair bind listen setsockopt getsockopt getsockname sendto sendmsg recvfrom recvmsg
brk mmap munmap mremap mprotect madvise msync mincore mlock munlock membarrier
mbind get_mempolicy set_mempolicy
clone fork vfork execve exit exit_group wait4 waitid futex set_robust_list set_tid_address rseq
arch_prctl prctl seccomp restart_syscall sched_yield sched_getaffinity sched_setaffinity getcpu
sched_getparam sched_getscheduler sched_get_priority_min sched_get_priority_max getpriority
rt_sigaction rt_sigprocmask rt_sigreturn rt_sigsuspend rt_sigtimedwait rt_sigpending sigaltstack
tgkill pause alarm setitimer getitimer nanosleep clock_nanosleep clock_gettime clock_getres
gettimeofday time times getrusage getrlimit setrlimit prlimit64 sysinfo uname getrandom
getpid getppid gettid getpgrp getuid geteuid getgid getegid getresuid getresgid getgroups
""".split()  # noqa: SIM905
# Landlock does not guard a file's mode or times, and linkers give up if they cannot set them.
WITHOUT_EFFECT = ("chmod", "fchmod", "fchmodat", "utimensat", "umask")
STARTING_A_TASK = ("clone", "fork", "vfork")

LOW_WORD, SOCKET_KIND, ACCESS_MODE = 0xFFFF_FFFF, 0xF, 0o3
CLONE_NEWUSER, O_TRUNC, OWNER_READS = 0x1000_0000, 0o1000, 0o400
F_SETOWN, F_SETOWN_EX, F_SETLEASE = 8, 15, 1024
FIOSETOWN, SIOCSPGRP, FS_IOC_SETFLAGS, FS_IOC_FSSETXATTR = 0x8901, 0x8902, 0x40086602, 0x401C5820
FS_IOC_RESVSP, FS_IOC_RESVSP64, FS_IOC_ZERO_RANGE = 0x40305828, 0x4030582A, 0x40305839
PR_SET_DUMPABLE = 4


@functools.cache
def filters(*, may_signal: bool) -> list[bytes]:
    """As BPF programs. All apply, and the last has the warden asked before a task starts.

    `may_signal` is for where a signal cannot leave the cell. Without it, abort() ends in SIGSEGV.
    """
    import pyseccomp as seccomp

    by_name = seccomp.SyscallFilter(seccomp.ERRNO(errno.ENOSYS))
    by_argument, asking = (seccomp.SyscallFilter(seccomp.ALLOW) for _ in range(2))
    for name in ALLOWED:
        if may_signal or name != "tgkill":
            by_name.add_rule(seccomp.ALLOW, name)
    for name in WITHOUT_EFFECT:
        by_name.add_rule(seccomp.ERRNO(0), name)
    by_name.add_rule(seccomp.ERRNO(errno.ECONNREFUSED), "connect")
    for name in ("listxattr", "llistxattr", "flistxattr"):  # Python copies no folder otherwise.
        by_name.add_rule(seccomp.ERRNO(errno.ENOTSUP), name)
    for name, place, mask, value in _refused():
        matches = seccomp.Arg(place, seccomp.MASKED_EQ, mask, value)
        by_argument.add_rule(seccomp.ERRNO(errno.EPERM), name, matches)
    # NVIDIA's driver does not start without a Unix socket of its own.
    for name in ("socket", "socketpair"):
        other_family = seccomp.Arg(0, seccomp.NE, socket.AF_UNIX)
        by_argument.add_rule(seccomp.ERRNO(errno.EPERM), name, other_family)
    by_argument.add_rule(seccomp.ERRNO(errno.EPERM), "prlimit64", seccomp.Arg(0, seccomp.NE, 0))
    for name in STARTING_A_TASK:
        asking.add_rule(seccomp.NOTIFY, name)
    return [_exported(one) for one in (by_name, by_argument, asking)]


def _refused() -> Iterator[tuple[str, int, int, int]]:
    """A call, an argument's place, a mask, and what the masked argument must not be."""
    yield "clone", 0, CLONE_NEWUSER, CLONE_NEWUSER
    for name in ("socket", "socketpair"):  # These kinds send to an address without connecting.
        yield from ((name, 1, SOCKET_KIND, kind) for kind in (socket.SOCK_DGRAM, socket.SOCK_RAW))
    # Landlock before Linux 6.2 lets a file that is opened for reading be emptied.
    yield "open", 1, O_TRUNC | ACCESS_MODE, O_TRUNC
    yield "openat", 2, O_TRUNC | ACCESS_MODE, O_TRUNC
    # These would hide files or memory from the warden.
    yield "mkdir", 1, OWNER_READS, 0
    yield "mkdirat", 2, OWNER_READS, 0
    yield "prctl", 0, LOW_WORD, PR_SET_DUMPABLE
    for command in (F_SETOWN, F_SETOWN_EX, F_SETLEASE):
        yield "fcntl", 1, LOW_WORD, command
    signalling, marking = (FIOSETOWN, SIOCSPGRP), (FS_IOC_SETFLAGS, FS_IOC_FSSETXATTR)
    for request in (*signalling, *marking, FS_IOC_RESVSP, FS_IOC_RESVSP64, FS_IOC_ZERO_RANGE):
        yield "ioctl", 1, LOW_WORD, request


def _exported(program: Any) -> bytes:
    with tempfile.TemporaryFile() as file:
        program.export_bpf(file)
        file.seek(0)
        return file.read()
