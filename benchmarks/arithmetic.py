"""Each paper config's FLOPs and bytes for one example, and the input rate that would fill a TPU.

usage: python -m benchmarks.arithmetic
"""

import math
from typing import Any

import jax
import jax.extend

from wfjax.experiment import blueprint
from wfjax.experiment.config import ConfigFile, resolve
from wfjax.progress import table
from wfjax.reports.published import WILDFIRE

# In bfloat16: four chips of 123 TFLOP/s, and eight of 918.
_PEAK_FLOPS = {"v3-8": 4 * 123e12, "v6e-8": 8 * 918e12}


def product_flops(jaxpr: Any, on_cpu: bool) -> float:
    """In matrix products and convolutions, as they are written for a CPU or for an accelerator."""
    total = 0.0
    for equation in jaxpr.eqns:
        name, params, inner = (
            equation.primitive.name,
            equation.params,
            list(jax.extend.core.jaxprs_in_params(equation.params)),
        )
        if name == "dot_general":
            summed = math.prod(
                equation.invars[0].aval.shape[axis] for axis in params["dimension_numbers"][0][0]
            )
            total += 2 * equation.outvars[0].aval.size * summed
        elif name == "conv_general_dilated":
            kernel = equation.invars[1].aval
            summed = kernel.size / kernel.shape[params["dimension_numbers"].rhs_spec[0]]
            holes = math.prod(params["lhs_dilation"])
            total += 2 * equation.outvars[0].aval.size * summed / holes
        elif params.get("branches_platforms"):
            total += product_flops(inner[0 if on_cpu else -1], on_cpu)
        else:
            total += params.get("length", 1) * sum(product_flops(each, on_cpu) for each in inner)
    return total


def flops_per_example(spec: Any, on_cpu: bool) -> float:
    step, arguments = blueprint.step_call(spec)
    return product_flops(step.trace(*arguments).jaxpr.jaxpr, on_cpu) / spec.train.batch_size


def main() -> None:
    rows = [
        ["config", "GFLOP", "GFLOP on a CPU", "kB", *(f"{name} examples/s" for name in _PEAK_FLOPS)]
    ]
    for name in (*WILDFIRE, "forestnet"):
        spec = resolve(ConfigFile.find(name).load(), {})
        flops, cpu_flops = (flops_per_example(spec, on_cpu) for on_cpu in (False, True))
        size = sum(each.nbytes for each in jax.tree.leaves(blueprint.stand_ins(spec)[1]))
        rates = (f"{peak / flops:,.0f}" for peak in _PEAK_FLOPS.values())
        rows.append(
            [name, f"{flops / 1e9:.1f}", f"{cpu_flops / 1e9:.1f}", f"{size / 1e3:,.0f}", *rates]
        )
    print(table(rows))


if __name__ == "__main__":
    main()
