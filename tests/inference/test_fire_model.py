import dataclasses
import json
import subprocess
import sys

import numpy as np
import pytest
from etils import epath
from scipy.special import expit, logit

import wfjax
from tests.support.cli import ROOT
from tests.support.models import STATISTICS, fire_model
from wfjax.geo.grid import Window
from wfjax.inference.calibration import Calibration
from wfjax.inference.fire_model import FireModel
from wfjax.inference.panes import panes
from wfjax.tasks.assembly import assemble
from wfjax.tasks.encoding import encode

CHANNELS = ("elevation", "ndvi", "max_temperature")


def inputs(*shape):
    random = np.random.default_rng(1)
    found = {
        name: STATISTICS[name][0] + STATISTICS[name][1] * random.uniform(-1, 1, shape)
        for name in CHANNELS
    }
    return {name: each.astype(np.float16) for name, each in found.items()}


@pytest.fixture(scope="module")
def model():
    return FireModel(fire_model(CHANNELS))


@pytest.fixture
def stored(model, tmp_path):
    model.saved.write(epath.Path(tmp_path / "model"))
    return tmp_path / "model"


@pytest.mark.parametrize(
    ("options", "size"),
    [({"widths": (12, 12)}, 8), ({"widths": (3, 3, 3), "skips": False}, 20), ({"days": 3}, 30)],
)
def test_windows_give_what_the_plain_network_gives_on_the_whole(options, size):
    model, days = FireModel(fire_model(CHANNELS, **options)), options.get("days")
    given, shape = inputs(*[days] * bool(days), 131, 150), (131, 150)
    module, task = assemble(model.saved.spec, model.saved.metadata, np.float32)
    x = encode({name: each[None] for name, each in given.items()}, task.channels)
    expected = np.asarray(module.apply(model.saved.variables, x))[0]

    area, found = Window(3, 9, 128, 140), np.full(shape, np.nan)
    jobs = [(None, pane) for pane in model.panes(shape, area, size)]
    assert any(0 < pane.read.col < 150 - pane.read.width for _, pane in jobs)
    for _, kept, logits in model.logits(
        jobs, shape, lambda _, w: {k: v[(..., *w.slices)] for k, v in given.items()}
    ):
        found[kept.slices] = logits
    np.testing.assert_allclose(found[area.slices], expected[area.slices], atol=2e-5)


@pytest.mark.parametrize("seed", range(200))
def test_panes_cover_an_area_once_in_one_shape_with_their_halo(seed):
    random = np.random.default_rng(seed)
    canvas, stride = random.integers(1, 90, 2), 2 ** random.integers(1, 5)
    halo, corner = stride * random.integers(1, 4), random.integers(canvas)
    area = Window(*corner, *random.integers(1, canvas - corner + 1))
    found, seen = (
        panes(tuple(canvas), area, random.integers(1, 100), stride, halo),
        np.zeros(canvas),
    )
    padded = tuple(-(-canvas // stride) * stride)
    for read, decoded, kept in found:
        seen[kept.slices] += 1
        for inner, outer in ((kept, decoded), (decoded.widened(halo).within(padded), read)):
            assert inner.seen_from(outer).within(outer[2:])[2:] == inner[2:]
        assert read.within(padded) == read and not any(each % stride for each in (*read, *decoded))
    assert seen.sum() == seen[area.slices].size and (seen[area.slices] == 1).all()
    assert len({(*pane.read[2:], *pane.decoded[2:]) for pane in found}) == 1


def test_batches_masks_and_calibration(model):
    given = inputs(3, 12, 10)
    given["elevation"] = given["elevation"][0]
    given["max_temperature"] = np.ma.masked_array(given["max_temperature"])
    given["max_temperature"][1, :2] = np.ma.masked
    batch = model.predict(given)
    assert (
        batch.shape == (3, 12, 10) and np.isnan(batch).sum() == np.isnan(batch[1, :2]).sum() == 20
    )
    last = {name: each[2] if each.ndim == 3 else each for name, each in given.items()}
    np.testing.assert_array_equal(model.predict(last), batch[2])

    tuned = FireModel(dataclasses.replace(model.saved, calibration=Calibration(2, -3, 0.1, "maps")))
    np.testing.assert_allclose(tuned.predict(last), expit(2 * logit(batch[2]) - 3), rtol=1e-3)
    np.testing.assert_array_equal(tuned.predict(last, calibrated=False), batch[2])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda x: x | {"max_temperature": x["max_temperature"] + 273.15}, "-90 to 65 degC"),
        (lambda x: x | {"ndvi": x["ndvi"] * 10_000}, "ndvi has values from"),
        (lambda x: x | {"ndvi": x["ndvi"] * np.nan}, "missing everywhere"),
        (lambda x: x | {"NDVI": x["ndvi"]}, "no input 'NDVI'"),
        (lambda x: {"ndvi": x["ndvi"]}, "also needs elevation, max_temperature"),
        (lambda x: x | {"ndvi": x["ndvi"].T}, r"shape of ndvi is \(10, 12\)"),
        (lambda x: x | {"ndvi": "green"}, "array of numbers"),
        (lambda x: dict.fromkeys(x, 0.5), "rows and columns"),
        (lambda x: np.stack(list(x.values()), -1), "Give a dictionary"),
    ],
)
def test_wrong_inputs_are_refused(model, change, message):
    with pytest.raises(ValueError, match=message):
        model.predict(change(inputs(12, 10)))


def test_a_sequence_needs_its_days_and_a_channel_of_ones_own_its_scale():
    with pytest.raises(ValueError, match="3 days oldest first"):
        FireModel(fire_model(CHANNELS, days=3)).predict(inputs(12, 10))
    with pytest.raises(ValueError, match="training data's unit"):
        FireModel(fire_model(("dew_point",))).predict({"dew_point": np.full((4, 4), 275)})


def test_a_model_loads_and_predicts_on_several_devices_without_tensorflow_or_orbax(model, stored):
    np.savez(stored.parent / "inputs.npz", **inputs(3, 12, 10))
    script = (
        "import sys; sys.modules.update(tensorflow=None, tensorflow_datasets=None, orbax=None)\n"
        "import jax; jax.config.update('jax_num_cpu_devices', 2)\n"
        "import numpy, wfjax\n"
        "found = wfjax.load(sys.argv[1]).predict(dict(numpy.load(sys.argv[1] + '/inputs.npz')))\n"
        "numpy.save(sys.argv[1] + '/found.npy', found)"
    )
    subprocess.run([sys.executable, "-c", script, stored.parent], check=True, cwd=ROOT)
    np.testing.assert_allclose(
        np.load(stored.parent / "found.npy"), model.predict(inputs(3, 12, 10)), atol=1e-6
    )


def edit(folder, **changes):
    record = json.loads((folder / "model.json").read_text())
    (folder / "model.json").write_text(json.dumps(record | changes))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: (folder / "model.json").unlink(), "has no model.json"),
        (lambda folder: (folder / "model.json").write_text("{"), "damaged"),
        (lambda folder: (folder / "model.json").write_text("[]"), "damaged"),
        (lambda folder: edit(folder, step=7), "has been edited"),
        (lambda folder: edit(folder, format_version=2), "newer wfjax"),
        (lambda folder: next(folder.glob("weights*")).unlink(), "missing or damaged"),
        (lambda folder: next(folder.glob("weights*")).write_bytes(b"0"), "missing or damaged"),
    ],
)
def test_a_damaged_or_newer_model_is_refused(stored, damage, message):
    damage(stored)
    with pytest.raises(wfjax.UserError, match=message):
        wfjax.load(stored)


def test_saving_again_leaves_one_model(stored):
    fire_model(("erc",)).write(epath.Path(stored))
    assert len(list(stored.iterdir())) == 2
    assert [channel.name for channel in wfjax.load(stored).channels] == ["erc"]
