"""Every paper config's real step, as a TPU would be given it."""

import os
import re
import subprocess
import sys

import pytest

from tests.support.cli import ROOT

pytestmark = pytest.mark.slow

CONFIGS = [
    f"{task}_{model}" for task in ("daily", "weekly", "seq") for model in ("autoencoder", "unet")
]
CONFIGS += ["ndws", "landcover", "forestnet:cnn", "forestnet:imagenet", "forestnet"]
SCRIPT = """
import pathlib, sys
import jax
from wfjax.experiment.blueprint import step_call
from wfjax.experiment.config import ConfigFile, resolve

def call(name, **changes):
    return step_call(resolve(ConfigFile.find(name).load(), changes))

out = pathlib.Path(sys.argv[1])
for name in sys.argv[2:]:
    step, arguments = call(name, **{"train.precision": "bfloat16"})
    (out / name).write_text(jax.export.export(step, platforms=["tpu"])(*arguments).mlir_module())
small = {"model.backbone": "resnet_tiny", "model.decoder_width": 16, "train.batch_size": 56}
flips = {"task.flips": True, "task.rotations": True}
flips |= {"model.widths": (12, 16), "train.batch_size": 56}
parts = flips | {"train.micro_batches": 7}
for name, changes in (("forestnet", small), ("seq_unet", flips), ("daily_unet", parts)):
    step, arguments = call(name, **changes)
    (out / f"compiled {name}").write_text(step.lower(*arguments).compile().as_text())
"""


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("programs")
    environment = os.environ | {"JAX_NUM_CPU_DEVICES": "8"}
    subprocess.run(
        [sys.executable, "-c", SCRIPT, folder, *CONFIGS], cwd=ROOT, env=environment, check=True
    )
    return folder


@pytest.mark.parametrize("name", CONFIGS)
def test_the_step_lowers_for_eight_tpus_in_bfloat16_with_no_help_from_the_host(programs, name):
    text = (programs / name).read_text()
    convolutions = [line for line in text.splitlines() if "stablehlo.convolution" in line]
    if name == "forestnet:imagenet":  # A transformer. Its head and attention's logits are float32.
        products = re.findall(r"stablehlo\.dot_general.*", text)
        assert not convolutions
        assert sum("xbf16> loc" in line for line in products) > max(20, 0.75 * len(products))
    else:
        assert len(convolutions) > 20 and all("xbf16> loc" in line for line in convolutions)
    assert "mhlo.num_partitions = 8" in text
    assert not re.search(r"[x<]f64>|callback|stablehlo\.(send|recv|infeed|outfeed)", text)


@pytest.mark.parametrize("name", ["forestnet", "seq_unet", "daily_unet"])
def test_no_batch_is_gathered_or_reshuffled_between_devices(programs, name):
    text = (programs / f"compiled {name}").read_text()
    assert "all-reduce" in text
    assert re.findall(r" = \S+ (?:all-gather|all-to-all|collective-permute)\(", text) == []


@pytest.mark.parametrize("name", ["forestnet", "seq_unet", "daily_unet"])
def test_on_a_cpu_no_convolution_is_in_a_slow_layout(programs, name):
    layouts = re.findall(r"dim_labels=([\w>-]+)", (programs / f"compiled {name}").read_text())
    assert set(layouts) <= {"b01f_01io->b01f"}
