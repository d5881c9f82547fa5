"""Makes system calls fail in a child process, through a seccomp filter. Unlike a resource limit, it applies to root."""

import ctypes
import errno
import os
import platform
import struct
import unittest
from collections.abc import Callable

SYSCALL_NUMBERS = {
    "x86_64": {"openat": 257, "clone": 56, "clone3": 435},
    "aarch64": {"openat": 56, "clone": 220, "clone3": 435},
}
CLONE_THREAD = 0x10000
PR_SET_SECCOMP, PR_SET_NO_NEW_PRIVS, SECCOMP_MODE_FILTER = 22, 38, 2
RETURN_ERRNO, RETURN_ALLOW = 0x00050000, 0x7FFF0000
LOAD_WORD, JUMP_IF_EQUAL, JUMP_IF_SET, RETURN = 0x20, 0x15, 0x45, 0x06

# The system call's name, the index of its flags argument, the flags that make it fail (0 for any), and the errno.
Rule = tuple[str, int, int, int]
NO_TMPFILE: list[Rule] = [("openat", 2, os.O_TMPFILE & ~os.O_DIRECTORY, errno.EOPNOTSUPP)]
NO_THREADS: list[Rule] = [("clone3", 0, 0, errno.ENOSYS), ("clone", 0, CLONE_THREAD, errno.EAGAIN)]


def make_filter(rules: list[Rule]) -> Callable[[], None]:
    """Returns a `preexec_fn` that installs the rules."""
    libc = ctypes.CDLL(None, use_errno=True)
    # With a null program, EFAULT means that the kernel supports filters.
    libc.prctl(PR_SET_SECCOMP, ctypes.c_ulong(SECCOMP_MODE_FILTER), None)
    if platform.machine() not in SYSCALL_NUMBERS or ctypes.get_errno() != errno.EFAULT:
        raise unittest.SkipTest("seccomp filters are not available")
    instructions = []
    for name, argument, flags, error in rules:
        number = SYSCALL_NUMBERS[platform.machine()][name]
        condition = [(LOAD_WORD, 0, 0, 16 + 8 * argument), (JUMP_IF_SET, 0, 1, flags)] if flags else []
        instructions += [(LOAD_WORD, 0, 0, 0), (JUMP_IF_EQUAL, 0, len(condition) + 1, number), *condition]
        instructions.append((RETURN, 0, 0, RETURN_ERRNO | error))
    instructions.append((RETURN, 0, 0, RETURN_ALLOW))
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *fields) for fields in instructions))

    def install_filter() -> None:
        program = struct.pack("HP", len(instructions), ctypes.addressof(code))
        libc.prctl(PR_SET_NO_NEW_PRIVS, *map(ctypes.c_ulong, (1, 0, 0, 0)))
        if libc.prctl(PR_SET_SECCOMP, ctypes.c_ulong(SECCOMP_MODE_FILTER), program) != 0:
            raise OSError(ctypes.get_errno(), "cannot install the seccomp filter")

    return install_filter
