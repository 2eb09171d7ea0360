"""Counting a function's arithmetic. XLA's own count leaves out whatever it hands to a library."""

import math
from typing import Any

import jax.extend


def product_flops(jaxpr: Any, on_cpu: bool) -> float:
    """In matrix products and convolutions, as they are written for a CPU or an accelerator."""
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
