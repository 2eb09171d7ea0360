"""ForestNet (Irvin et al. 2020): the last row of Table 2, with the other CNN rows as variants."""

from ml_collections import ConfigDict

from wfjax.presets import forest
from wfjax.presets.base import with_variant

PRETRAINED = {"model.fusion": False}
SCENES = PRETRAINED | {"model.initial_weights": "", "pretraining": ""}
CNN = SCENES | {"task.scene_augmentation": False}
# Fine-tuning on the visible bands, sized for two cores. It is short because a thousand events are
# soon overfitted, and further augmentation did not help on validation.
IMAGENET_FPN = SCENES | {
    "model.initial_weights": "imagenet",
    "model.test_flips": True,
    "model.test_transpose": True,
    "task.loss": "cross_entropy",
    "task.class_balance": 0.5,
    **{f"task.{name}": 0.0 for name in ("affine", "salt_and_pepper", "cloud", "haze", "fog")},
    "train.epochs": 8,
    "train.average_decay": 0.995,
    "train.evaluate_every_steps": 692,
}
EMBEDDING = ("patch_embed", "cls_token", "pos_embed")
LAST_TO_FIRST = ("norm", *(f"blocks.{block}/" for block in reversed(range(12))))
# The same with a transformer, in which each block has 0.8 of the learning rate of the next.
IMAGENET = IMAGENET_FPN | {
    "model.backbone": "dinov2_small",
    "model.decoder": "linear",
    "train.epochs": 6,
    "train.frozen": tuple(f"segmenter/backbone/{part}" for part in EMBEDDING),
    "train.slowed": tuple(f"segmenter/backbone/{part}" for part in LAST_TO_FIRST),
    "train.slowdown": (16.0, 230.0),
}
DEMO = (
    forest.DEMO_DRIVER_DATA
    | forest.DEMO_NETWORK
    | {"model.initial_weights": "", "pretraining": "landcover:demo"}
)


def get_config(variant: str = "") -> ConfigDict:
    config = forest.network_config("forestnet")
    config.model.fusion = True
    config.model.initial_weights = "runs/landcover"
    config.task.scene_augmentation = True
    config.train.epochs = 100
    table_2 = {"pt": PRETRAINED, "sda": SCENES, "cnn": CNN}
    others = {"demo": DEMO, "imagenet": IMAGENET, "imagenet_fpn": IMAGENET_FPN}
    return with_variant(config, variant, table_2 | others)
