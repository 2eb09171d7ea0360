"""How near the machine's limits some JAX work runs, from a trace of its operations on a CPU.

An operation that multiplies matrices is held against the rate of one large product. Any other is
held against the rate of one large pass over memory, by the bytes of its operands and its result.
"""

import collections
import functools
import math
import pathlib
import re
import tempfile
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.extend
import jax.numpy as jnp

from benchmarks.timing import Measurement, seconds

_COMPUTATION = re.compile(r"^(?:ENTRY )?%(\S+) [^\n]*\{\n(.*?)^\}", re.MULTILINE | re.DOTALL)
_INSTRUCTION = re.compile(r"%(\S+) = (.*?) ([\w-]+)\((.*?)\)(.*)")
_ARRAY = re.compile(r"\b(?:[a-z]+(\d+)|pred)\[([\d,]*)\]")
# These only run others, which are traced by themselves.
_CONTAINERS = ("while", "call", "conditional")


class _Cost(NamedTuple):
    flops: int
    bytes: int


@functools.cache
def peak_flops() -> float:
    """On all devices, in the type that training uses."""
    side, dtype = (2048, jnp.float32) if jax.default_backend() == "cpu" else (8192, jnp.bfloat16)
    matrix, product = jnp.ones((side, side), dtype), jax.jit(jnp.matmul)
    best_s = min(seconds(lambda: product(matrix, matrix).block_until_ready()) for _ in range(6))
    return jax.device_count() * 2 * side**3 / best_s


def peak_bandwidth() -> float:
    """Bytes read and written a second, between arrays that are far larger than the cache."""
    source, target = jnp.ones(1 << 26), jnp.zeros(1 << 26)
    double = jax.jit(lambda x, _: 2 * x, donate_argnums=1, keep_unused=True)

    def once() -> None:
        nonlocal target
        target = double(source, target).block_until_ready()

    return 2 * source.nbytes / min(seconds(once) for _ in range(6))


def profile(work: Callable[[], object]) -> Measurement:
    """Operations overlap, so the elapsed time is shared out in proportion to theirs."""
    if jax.default_backend() != "cpu":
        return {}
    with tempfile.TemporaryDirectory() as folder:
        with jax.profiler.trace(folder):
            elapsed_s = seconds(work)
        trace = jax.profiler.ProfileData.from_file(
            str(next(pathlib.Path(folder).rglob("*.xplane.pb")))
        )
    costs = {
        (module.name, name): cost
        for program in jax.extend.backend.get_backend().live_executables()
        for module in program.hlo_modules()
        for name, cost in _costs(module.to_string()).items()
    }
    totals: dict[str, float] = collections.defaultdict(float)
    for event in (e for plane in trace.planes for line in plane.lines for e in line.events):
        if cost := costs.get((dict(event.stats).get("hlo_module"), event.name)):
            totals["flops" if cost.flops else "bytes"] += cost.flops or cost.bytes
            totals["matrix_ns" if cost.flops else "other_ns"] += event.duration_ns
    share = totals["matrix_ns"] / (totals["matrix_ns"] + totals["other_ns"])
    flops_per_s, bytes_per_s = peak_flops(), peak_bandwidth()
    return {
        "matrix_time_share": share,
        "matrix_share_of_peak": totals["flops"] / flops_per_s / (share * elapsed_s),
        "other_share_of_bandwidth": totals["bytes"] / bytes_per_s / ((1 - share) * elapsed_s),
        "peak_gflops": flops_per_s / 1e9,
        "bandwidth_gb_per_s": bytes_per_s / 1e9,
    }


def _costs(hlo: str) -> dict[str, _Cost]:
    """Of each instruction in a module's text, where a computation comes before its callers."""
    costs, flops_in = {}, {}
    for computation, body in _COMPUTATION.findall(hlo):
        types, flops_in[computation] = {}, 0
        for name, result, opcode, arguments, attributes in _INSTRUCTION.findall(body):
            types[name] = result
            operands = [types[each] for each in re.findall(r"%([\w.-]+)", arguments)]
            flops = sum(flops_in[each] for each in re.findall(r"calls=%([\w.-]+)", attributes))
            if opcode == "dot":
                axes = _numbers(re.findall(r"lhs_contracting_dims=\{(.*?)\}", attributes)[0])
                summed = math.prod(_shape(operands[0])[axis] for axis in axes)
                flops = 2 * summed * math.prod(_shape(result))
            flops_in[computation] += flops
            if opcode not in _CONTAINERS:
                costs[name] = _Cost(flops, sum(map(_bytes, (result, *operands))))
    return costs


def _numbers(text: str) -> list[int]:
    return [int(each) for each in re.findall(r"\d+", text)]


def _shape(array_type: str) -> list[int]:
    return _numbers(_ARRAY.findall(array_type)[0][1])


def _bytes(any_type: str) -> int:
    arrays = _ARRAY.findall(any_type)
    return sum(int(bits or 8) // 8 * math.prod(_numbers(shape)) for bits, shape in arrays)
