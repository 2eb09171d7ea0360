import numpy as np
import pytest
from sklearn.metrics import average_precision_score

from wfjax.reports import judges, published
from wfjax.reports.witness import RESAMPLES, Witness


def watched(weeks, tiles=40):
    random = np.random.default_rng(0)
    labels = (random.random((tiles, 8, 8)) < 0.1).astype(np.int8)
    logits = (
        random.normal(-2, 1, labels.shape) + labels * random.uniform(0, 3, (tiles, 1, 1))
    ).astype("f")
    dates = 20200101 + 100 * (np.arange(tiles) % weeks)
    witness = Witness(judges.FireJudge(sorted(set(dates))))
    examples = {"label": labels, "date": dates, "weight": np.ones(tiles)}
    witness(examples, logits, np.ones(labels.shape))
    witness(examples | {"weight": np.zeros(tiles)}, -logits, np.ones(labels.shape))
    return witness, labels, logits


def test_intervals_are_those_of_a_plain_bootstrap_over_weeks():
    witness, labels, logits = watched(weeks=8)
    draws = np.random.default_rng(0).multinomial(8, np.full(8, 1 / 8), RESAMPLES)
    scores = [
        average_precision_score(
            labels.ravel(), logits.ravel(), sample_weight=np.tile(draw, 5).repeat(64)
        )
        for draw in draws
    ]
    found = witness.intervals()
    assert found["resampled"] == "8 weeks"
    assert found["average_precision"] == pytest.approx(np.percentile(scores, (2.5, 97.5)), abs=1e-3)


def test_tiles_stand_in_for_too_few_weeks_and_the_worst_tile_comes_first():
    witness, labels, logits = watched(weeks=2)
    assert witness.intervals()["resampled"] == "40 tiles"
    worst = (np.logaddexp(0, -logits) * labels).sum((1, 2)).argmax()
    np.testing.assert_array_equal(witness.gallery(judges.WORST)[0].outputs, logits[worst])


def test_published_scores_go_only_with_the_papers_datasets():
    splits = {"splits": {"train": {"tiles": 23}, "test": {"Other": 668}}}
    assert list(published.for_dataset("wildfire_likelihood/sequence", splits)) == [
        "seq_autoencoder",
        "seq_unet",
    ]
    assert published.for_dataset("forestnet/events_files_1", splits)["CNN"]["accuracy"] == 0.78
    for name in ("wildfire_likelihood/daily_demo_1", "next_day_wildfire_spread/tiles_1"):
        assert not published.for_dataset(name, splits)
