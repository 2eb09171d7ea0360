"""`wfjax.load`."""

import os

from wfjax import files
from wfjax.errors import require
from wfjax.inference.driver_model import DriverModel
from wfjax.inference.fire_model import FireModel
from wfjax.inference.land_cover_model import LandCoverModel
from wfjax.inference.saved import RECORD_NAME, SavedModel
from wfjax.settings.forest import DriverTaskSettings, SegmentationSettings
from wfjax.settings.wildfire import FireTaskSettings

Model = FireModel | DriverModel | LandCoverModel

_MODELS: dict[type, type[Model]] = {
    FireTaskSettings: FireModel,
    DriverTaskSettings: DriverModel,
    SegmentationSettings: LandCoverModel,
}


def load(path: str | os.PathLike[str]) -> Model:
    given = files.absolute(path)
    found = [each for each in (given, given / "model") if (each / RECORD_NAME).exists()]
    require(
        found,
        f"{given} has no {RECORD_NAME} or model/{RECORD_NAME}. Give the folder of a network's "
        "finished run; `wfjax evaluate` saves the model of an unfinished one.",
    )
    saved = SavedModel.read(found[0])
    return _MODELS[type(saved.spec.task)](saved)
