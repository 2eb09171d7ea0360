"""ForestNet (Irvin et al. 2020): the last row of Table 2, with the other CNN rows as variants."""

from ml_collections import ConfigDict

from wfjax.presets import forest
from wfjax.presets.base import with_variant

PRETRAINED = {"model.fusion": False}
SCENES = PRETRAINED | {"model.initial_weights": "", "pretraining": ""}
CNN = SCENES | {"task.scene_augmentation": False}
# Fine-tuning on the visible bands, sized for two cores. A thousand events are soon overfitted, so
# it is short, and earlier stages learn more slowly. Further augmentation did not help.
IMAGENET = SCENES | {
    "model.backbone": "convnext_tiny",
    "model.decoder": "fpn_gn4",
    "model.decoder_width": 64,
    "model.initial_weights": "imagenet",
    "model.test_flips": True,
    "model.test_transpose": True,
    "task.loss": "cross_entropy",
    "task.class_balance": 0.5,
    **{f"task.{name}": 0.0 for name in ("affine", "salt_and_pepper", "cloud", "haze", "fog")},
    "train.epochs": 6,
    "train.frozen": ("segmenter/backbone/stem", "segmenter/backbone/stages.0"),
    "train.slowed": tuple(f"segmenter/backbone/stages.{stage}" for stage in (3, 2, 1)),
    "train.average_decay": 0.995,
    "train.evaluate_every_steps": 1000,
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
    variants = {"demo": DEMO, "pt": PRETRAINED, "sda": SCENES, "cnn": CNN, "imagenet": IMAGENET}
    return with_variant(config, variant, variants)
