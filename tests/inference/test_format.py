"""Format 1 must open in every later release. If these fail, write a migration."""

import hashlib
import json

import jax
import numpy as np
import pytest
import safetensors.numpy
from scipy.special import expit

import wfjax
from wfjax.experiment import blueprint
from wfjax.experiment.config import ConfigFile, resolve


def digest(value):
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:10]


def test_a_model_written_by_hand_predicts_what_a_hand_calculates(tmp_path):
    # Only the two shortcuts at full size carry anything: 0.5 * 3 * 2 * score - 1.
    kernels = {
        "stem/first": np.zeros((3, 3, 2, 1)),
        "stem/shortcut": np.reshape([2, 0], (1, 1, 2, 1)),
        "down0/shortcut": np.zeros((1, 1, 1, 1)),
        "up0/first": np.zeros((3, 3, 2, 1)),
        "up0/shortcut": np.reshape([0, 3], (1, 1, 2, 1)),
        "head": np.full((1, 1), 0.5),
    } | {f"{block}/second": np.zeros((3, 3, 1, 1)) for block in ("stem", "down0", "up0")}
    arrays = {f"params/{name}/kernel": each.astype("f") for name, each in kernels.items()}
    weights = safetensors.numpy.save(arrays | {"params/head/bias": np.float32([-1])})
    record = {
        "format_version": 1,
        "weights": f"weights_{hashlib.sha256(weights).hexdigest()[:16]}.safetensors",
        "step": 1,
        "calibration": {"slope": 2, "intercept": -4, "threshold": 0.1, "fitted_on": "maps"},
        "config": {
            "data": {"name": "wildfire_likelihood", "channels": ["erc"]},
            "model": {"widths": [1]},
        },
        "dataset": {
            "name": "by hand",
            "metadata": {
                "channels": [{"name": "erc", "unit": "ERC", "mean": 50, "std": 10}],
                "splits": {"train": {"fire_pixels": 1, "labelled_pixels": 9}},
            },
        },
    }
    (tmp_path / record["weights"]).write_bytes(weights)
    (tmp_path / "model.json").write_text(json.dumps(record | {"checksum": digest(record)}))
    found = wfjax.load(tmp_path).predict({"erc": [[50, 60, 70]]})
    np.testing.assert_allclose(found, expit([[-6, 0, 6]]), rtol=1e-5)


@pytest.mark.parametrize(
    ("config", "changes", "expected"),
    [
        ("seq_unet", {"model.widths": "4,4"}, "ed94d44142"),
        ("forestnet", {"model.backbone": "resnet_tiny"}, "b60ca658c8"),
    ],
)
def test_a_checkpoints_names_and_shapes_stay_as_they_are(config, changes, expected):
    _, (state, _) = blueprint.step_call(resolve(ConfigFile.find(config).load(), changes))
    leaves = jax.tree.leaves_with_path(state)
    assert digest({jax.tree_util.keystr(path): each.shape for path, each in leaves}) == expected
