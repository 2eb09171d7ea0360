import collections
import dataclasses

import pytest

from wfjax.errors import UserError
from wfjax.events.event import Event
from wfjax.events.labels import classify, may_have_changed
from wfjax.events.splits import with_splits
from wfjax.events.table import read_table


def events(*labels, year=2015, split=""):
    return [
        Event(f"row {n}", n / 100, 110, year, label, "", split) for n, label in enumerate(labels)
    ]


def test_fine_labels_are_grouped_as_in_table_a1():
    found, classes = classify(
        events("fish pond", "Grassland/shrubland", "SMALL SCALE AGRICULTURE", "Timber plantation"),
        (),
    )
    assert classes == ["Plantation", "Smallholder agriculture", "Grassland shrubland", "Other"]
    assert [each.merged_label for each in found] == classes[::-1]


def test_the_releases_own_grouping_is_reproduced(real_data):
    rows = read_table((real_data / "forestnet-csv/train.csv").read_bytes(), "train.csv")
    found, _ = classify([dataclasses.replace(each, merged_label="") for each in rows], ())
    assert len(rows) == 1616 and [each.merged_label for each in found] == [
        each.merged_label for each in rows
    ]


def test_only_classes_that_change_are_doubted_before_2012():
    labels = (
        "Logging road",
        "Secondary forest",
        "Grassland shrubland",
        "Mining",
        "Oil palm plantation",
    )
    assert [may_have_changed(each) for each in events(*labels, year=2011)] == [
        True,
        True,
        True,
        False,
        False,
    ]
    assert not any(map(may_have_changed, events(*labels, year=2012)))


def test_classes_of_ones_own():
    assert classify(events("Cattle", "Soy", "soy", "Soy"), ())[1] == ["Cattle", "Soy"]
    assert classify(events("Mining", "Mining", "Soy"), ("Soy", "Mining"))[1] == ["Soy", "Mining"]


@pytest.mark.parametrize(
    "labels", [("Mining", "Logging", "Minning"), (*["Pasture"] * 5, "Pastures")]
)
def test_a_mistyped_label_names_its_row(labels):
    with pytest.raises(UserError, match=f"row {len(labels) - 1}: unknown label"):
        classify(events(*labels), ())


def test_splits_are_drawn_from_each_class_whatever_the_row_order():
    given = classify(events(*["Mining"] * 100, *["Timber plantation"] * 12), ())[0]
    drawn = with_splits(given, seed=0)
    counts = collections.Counter((each.merged_label, each.split) for each in drawn)
    assert [counts["Other", split] for split in ("train", "validation", "test")] == [59, 17, 24]
    assert [counts["Plantation", split] for split in ("train", "validation", "test")] == [7, 2, 3]
    assert with_splits(given[::-1], seed=0) == drawn[::-1] != with_splits(given[::-1], seed=1)


def test_a_missing_validation_split_comes_out_of_training():
    drawn = with_splits(
        [*events(*["Mining"] * 12, split="train"), *events("Mining", split="test")], seed=0
    )
    assert collections.Counter(each.split for each in drawn) == {
        "train": 10,
        "validation": 2,
        "test": 1,
    }
