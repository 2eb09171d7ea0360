"""Building datasets and reading them back with plain TFDS."""

import tensorflow_datasets as tfds

from wfjax.datasets import WildfireLikelihood, stored


def build(source, data_dir, **settings):
    builder = WildfireLikelihood(
        source=str(source), settings={"tile_size": 16} | settings, data_dir=data_dir
    )
    stored.build(builder)
    return stored.Dataset(builder.data_path)


def examples(dataset, split="all"):
    return list(
        tfds.builder_from_directory(dataset.path).as_dataset(split=split).as_numpy_iterator()
    )
