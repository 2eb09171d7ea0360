"""Each paper config's FLOPs and bytes for one example, and the input rate that would fill a TPU.

usage: python -m benchmarks.arithmetic
"""

import jax

from wfjax.experiment import blueprint
from wfjax.experiment.config import ConfigFile, resolve
from wfjax.progress import table
from wfjax.reports.published import WILDFIRE

# In bfloat16: four chips of 123 TFLOP/s, and eight of 918.
_PEAK_FLOPS = {"v3-8": 4 * 123e12, "v6e-8": 8 * 918e12}


def main() -> None:
    rows = [
        ["config", "GFLOP", "GFLOP on a CPU", "kB", *(f"{name} examples/s" for name in _PEAK_FLOPS)]
    ]
    for name in (*WILDFIRE, "forestnet"):
        spec = resolve(ConfigFile.find(name).load(), {})
        step = blueprint.traced_step(spec)
        flops, cpu_flops = (
            blueprint.flops_per_example(spec, step, on_cpu) for on_cpu in (False, True)
        )
        size = sum(each.nbytes for each in jax.tree.leaves(blueprint.stand_ins(spec)[1]))
        rates = (f"{peak / flops:,.0f}" for peak in _PEAK_FLOPS.values())
        rows.append(
            [name, f"{flops / 1e9:.1f}", f"{cpu_flops / 1e9:.1f}", f"{size / 1e3:,.0f}", *rates]
        )
    print(table(rows))


if __name__ == "__main__":
    main()
