"""Keeping the C allocator from undoing its work at every step."""

import ctypes
import platform

# From glibc's malloc.h.
_M_TRIM_THRESHOLD, _M_MMAP_MAX, _M_ARENA_MAX = -1, -4, -8


def keep_freed_memory() -> None:
    """On a CPU, each step allocates gigabytes of scratch space and frees it again.

    glibc hands such blocks straight back to the kernel, which has to fault in and zero every page
    at the next step. Only its main arena can keep them, so call this before threads start, and
    not on an accelerator's host, whose many input threads would queue for that arena.
    """
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        for option, value in ((_M_ARENA_MAX, 1), (_M_MMAP_MAX, 0), (_M_TRIM_THRESHOLD, -1)):
            mallopt(option, value)
