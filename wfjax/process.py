"""The process itself: its memory, its signals, and the noise that libraries make in it."""

import contextlib
import ctypes
import logging
import os
import platform
import signal
import sys
from collections.abc import Iterator

_HUGE_PAGES = "glibc.malloc.hugetlb"


def restart_with_huge_pages() -> None:
    """Replaces this process with itself, once, on Linux.

    On a CPU, each step takes gigabytes of scratch space from the kernel and hands it back. In
    pages of 4 KB, that costs a third of the step. glibc asks for huge ones only if told to at
    start-up.
    """
    tunables, arguments = os.environ.get("GLIBC_TUNABLES", ""), sys.argv[1:]
    # A script that has set `sys.argv` itself must not be run again.
    is_program = bool(arguments) and sys.orig_argv[-len(arguments) :] == arguments
    if sys.platform == "linux" and is_program and _HUGE_PAGES not in tunables:
        os.environ["GLIBC_TUNABLES"] = ":".join(filter(None, [tunables, f"{_HUGE_PAGES}=1"]))
        os.execv(sys.executable, [sys.executable, *sys.orig_argv[1:]])


def release_freed_memory() -> None:
    """glibc would otherwise keep what many small objects have left."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


@contextlib.contextmanager
def unwinding_on_sigterm() -> Iterator[None]:
    """So that drafts are removed, as they are after Ctrl-C."""
    before = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


def set_up_libraries() -> None:
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    # oneDNN announces itself whatever the log level, and tf.data has no use for it.
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
    # etils then reaches gs:// through gcsfs, and need not load TensorFlow to read one file.
    os.environ.setdefault("EPATH_USE_TF", "false")
    # Their errors are raised as well as logged, and wfjax reports those in a line.
    for name in ("absl", "tensorflow", "matplotlib.font_manager"):
        logging.getLogger(name).addFilter(lambda record: record.levelno >= logging.CRITICAL)
