"""Lists the processes that can be seen from here."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress


class Process:
    """One running process, with its parent, its session and the resources that it uses."""

    def __init__(self, pid: int, parent: int, session: int, threads: int, resident: int) -> None:
        self.pid, self.parent, self.session = pid, parent, session
        self.threads = threads
        """None are left in a process that has ended and waits to be collected."""
        self.resident = resident
        """Bytes, counting in full those that it shares with others."""


if sys.platform == "linux":
    _PAGE = os.sysconf("SC_PAGE_SIZE")

    def list_processes() -> Iterator[Process]:
        for pid in filter(str.isdigit, os.listdir("/proc")):
            with suppress(OSError, IndexError), open(f"/proc/{pid}/stat", "rb", 0) as file:
                # The name comes before these, and may hold anything.
                fields = file.read().rpartition(b")")[2].split()
                parent, session, threads, pages = (int(fields[n]) for n in (1, 3, 17, 21))
                yield Process(
                    int(pid), parent, session, threads - (fields[0] == b"Z"), pages * _PAGE
                )

elif sys.platform == "darwin":
    # `ps` is setuid, and Seatbelt runs no such program.
    import ctypes
    import struct

    _libproc = ctypes.CDLL("/usr/lib/libproc.dylib")
    # The flavours of `proc_pidinfo`, and the fields wanted of each, from <sys/proc_info.h>.
    _PARENT = 13, struct.Struct("4xI56x")
    _RESIDENT_AND_THREADS = 4, struct.Struct("8xQ68xi8x")

    def list_processes() -> Iterator[Process]:
        pids = (ctypes.c_int * (1 << 15))()
        for pid in pids[: max(_libproc.proc_listallpids(pids, ctypes.sizeof(pids)), 0)]:
            with suppress(OSError):
                (parent,) = _info(pid, *_PARENT)
                resident, threads = _info(pid, *_RESIDENT_AND_THREADS)
                yield Process(pid, parent, os.getsid(pid), threads, resident)

    def _info(pid: int, flavour: int, layout: struct.Struct) -> tuple[int, ...]:
        answer = ctypes.create_string_buffer(layout.size)
        if _libproc.proc_pidinfo(pid, flavour, ctypes.c_uint64(0), answer, layout.size) <= 0:
            raise ProcessLookupError
        return layout.unpack(answer.raw)

else:

    def list_processes() -> Iterator[Process]:
        return iter(())


def share_of_memory(process: Process) -> int:
    """Slow but fair: on Linux, shared pages are split, and a mapped file's are not counted."""
    if sys.platform == "linux":
        try:
            with open(f"/proc/{process.pid}/smaps_rollup", "rb") as file:
                sizes = {name: size for name, size, *_ in map(bytes.split, file)}
            return 1024 * sum(int(sizes[name]) for name in (b"Pss_Anon:", b"Pss_Shmem:"))
        except (FileNotFoundError, ProcessLookupError):
            return 0
        except (OSError, KeyError):
            pass
    return process.resident
