"""Building datasets and reading them back with plain TFDS."""

import tensorflow_datasets as tfds

from wfjax.datasets import WildfireLikelihood, stored
from wfjax.settings.wildfire import WildfireSettings


def build(source, data_dir, **settings):
    settings = WildfireSettings(**{"tile_size": 16} | settings)
    builder = WildfireLikelihood.from_source(str(source), settings, str(data_dir))
    stored.build(builder)
    return stored.Dataset(builder.data_path)


def examples(dataset, split="all"):
    return list(
        tfds.builder_from_directory(dataset.path).as_dataset(split=split).as_numpy_iterator()
    )
