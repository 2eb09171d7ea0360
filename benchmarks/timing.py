"""How every contestant is timed."""

import pathlib
import re
import statistics
import sys
import time
from collections.abc import Callable

import numpy as np

Measurement = dict[str, float]

# Runs wfjax, then prints its peak memory in GB.
MEASURED_WFJAX = (
    sys.executable,
    "-c",
    "from benchmarks.timing import peak_gb; from wfjax.main import program\n"
    "status = program(); print(peak_gb()); raise SystemExit(status)",
)

_MIN_REPEATS, _MIN_SECONDS, _LONG_SECONDS = 3, 4.0, 12.0


def measure(
    work: Callable[[], object], units: float, warm_up: Callable[[], object] | None = None
) -> Measurement:
    """The median rate of `work`, which must wait for its result, after a call that compiles."""
    first_s = seconds(warm_up or work)
    if not warm_up:
        work()
    times: list[float] = []
    while sum(times) < _MIN_SECONDS or (len(times) < _MIN_REPEATS and sum(times) < _LONG_SECONDS):
        times.append(seconds(work))
    median_s = statistics.median(times)
    compile_s = max(first_s - (seconds(warm_up) if warm_up else median_s), 0)
    return {"rate": units / median_s, "compile_s": compile_s, "peak_gb": peak_gb()}


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def peak_gb() -> float:
    """Of this process alone. A child's `ru_maxrss` would start from its parent's."""
    return (
        int(re.findall(r"VmHWM:\s*(\d+)", pathlib.Path("/proc/self/status").read_text())[0]) / 1e6
    )


def require_same(theirs: np.ndarray, ours: np.ndarray, tolerance: float = 1e-3) -> None:
    error = np.abs(theirs - ours).max() / ours.std()
    if not error < tolerance:
        raise SystemExit(f"The peer computes another function: its outputs differ by {error:.2g}.")
