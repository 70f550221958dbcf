"""The system calls that a confined command may not make, as a program for Linux's filter.

No mount keeps a process from a Unix socket file, so it may not make such a socket. In a user
namespace of its own it could rename what the mounts hold in place, and io_uring would let it do
either unseen.
"""

import errno
import socket
import struct
from typing import NamedTuple


class _Numbers(NamedTuple):
    architecture: int
    socket: int
    socketpair: int
    clone: int
    unshare: int
    keyring: tuple[int, ...]


MACHINES = {
    "x86_64": _Numbers(0xC000003E, 41, 53, 56, 272, (248, 249, 250)),
    "aarch64": _Numbers(0xC00000B7, 198, 199, 220, 97, (217, 218, 219)),
}
_IO_URING_SETUP, _CLONE3 = 425, 435
_X32_CALLS = 0x40000000
_NEW_USER_NAMESPACE = 0x10000000
_NETLINK = 16
_SOCKET_TYPE_MASK = 0xF

_LOAD, _AND, _IF_EQUAL, _IF_AT_LEAST, _IF_BITS, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x45, 0x06
_CALL, _ARCHITECTURE, _FIRST_ARGUMENT, _SECOND_ARGUMENT = 0, 4, 16, 24
_ALLOW, _FAIL = 0x7FFF0000, 0x00050000

_Step = tuple[int, int] | tuple[int, int, str]
"""An operation and its operand. A test also names the label to go to if it holds."""


def program(machine: str) -> bytes:
    calls = MACHINES[machine]
    # Programs fall back on older calls when told that these do not exist.
    missing = (_IO_URING_SETUP, _CLONE3, *calls.keyring)
    return _assemble(
        (_LOAD, _ARCHITECTURE),
        (_IF_EQUAL, calls.architecture, "native"),
        (_RETURN, _FAIL | errno.ENOSYS),
        "native",
        (_LOAD, _CALL),
        (_IF_AT_LEAST, _X32_CALLS, "missing"),
        *((_IF_EQUAL, call, "missing") for call in missing),
        (_IF_EQUAL, calls.socket, "socket"),
        (_IF_EQUAL, calls.socketpair, "socketpair"),
        (_IF_EQUAL, calls.clone, "namespace"),
        (_IF_EQUAL, calls.unshare, "namespace"),
        (_RETURN, _ALLOW),
        "socket",
        (_LOAD, _FIRST_ARGUMENT),
        *((_IF_EQUAL, family, "allow") for family in (socket.AF_INET, socket.AF_INET6, _NETLINK)),
        (_RETURN, _FAIL | errno.EPERM),
        # One of a pair of datagram sockets can still send to any socket file.
        "socketpair",
        (_LOAD, _SECOND_ARGUMENT),
        (_AND, _SOCKET_TYPE_MASK),
        *((_IF_EQUAL, kind, "allow") for kind in (socket.SOCK_STREAM, socket.SOCK_SEQPACKET)),
        (_RETURN, _FAIL | errno.EPERM),
        "namespace",
        (_LOAD, _FIRST_ARGUMENT),
        (_IF_BITS, _NEW_USER_NAMESPACE, "refuse"),
        "allow",
        (_RETURN, _ALLOW),
        "refuse",
        (_RETURN, _FAIL | errno.EPERM),
        "missing",
        (_RETURN, _FAIL | errno.ENOSYS),
    )


def _assemble(*lines: _Step | str) -> bytes:
    steps: list[_Step] = []
    places: dict[str, int] = {}
    for line in lines:
        if isinstance(line, str):
            places[line] = len(steps)
        else:
            steps.append(line)
    return b"".join(
        struct.pack("HBBI", step[0], places[step[2]] - after if len(step) == 3 else 0, 0, step[1])
        for after, step in enumerate(steps, 1)
    )
