import subprocess
import sys

import jax
import jax.numpy as jnp

from benchmarks import cases, roofline
from tests.support.cli import ROOT


def test_every_case_has_a_valid_config_and_a_name_of_its_own():
    every = (*cases.MAIN, *cases.OTHER)
    assert len({case.name for case in every if case.spec.train.batch_size}) == len(every)


def test_the_profile_counts_the_arithmetic_and_bytes_of_a_compiled_program():
    def costs(function, *shapes):
        compiled = jax.jit(function).lower(*map(jnp.ones, shapes)).compile()
        return set(roofline._costs(compiled.as_text()).values())

    product_bytes = 4 * 3 * (64 * 32 + 32 * 128 + 64 * 128)
    assert (2 * 3 * 64 * 32 * 128, product_bytes) in costs(jnp.matmul, (3, 64, 32), (3, 32, 128))
    assert (0, 3 * 4 * 1000) in costs(lambda a, b: jnp.sin(a) + b, 1000, 1000)


def test_the_model_rows_need_no_tensorflow():
    script = (
        "import sys; sys.modules['tensorflow'] = None; import benchmarks.worker, benchmarks.ours"
    )
    subprocess.run([sys.executable, "-c", script], cwd=ROOT, check=True)
