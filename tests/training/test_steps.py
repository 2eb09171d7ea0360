import jax
import numpy as np

from wfjax.geo.channels import Channel
from wfjax.models.encoder_decoder import EncoderDecoder
from wfjax.settings.training import TrainSettings
from wfjax.tasks.fire import FireTask
from wfjax.training.mesh import DataMesh
from wfjax.training.steps import Steps


def test_a_batch_with_no_valid_pixel_has_loss_zero_and_the_state_is_donated():
    mesh = DataMesh.over_all_devices()
    steps = Steps(
        EncoderDecoder((2,)), FireTask((Channel("erc", "ERC"),)), mesh, TrainSettings(), 0
    )
    examples = mesh.place(
        {
            "inputs": {"erc": np.ones((2, 4, 4), np.float16)},
            "label": np.full((2, 4, 4), -1, np.int8),
            "weight": np.ones(2, np.float32),
        }
    )
    state = steps.initialize(examples)
    before = jax.tree.map(np.copy, jax.device_get(jax.tree.map(lambda x: x + 0, state.variables)))
    after, report = steps.train(state, examples)
    assert report.loss == 0 and report.finite
    np.testing.assert_equal(jax.device_get(after.variables), before)
    assert all(each.is_deleted() for each in jax.tree.leaves(state.variables))
