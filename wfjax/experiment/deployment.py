"""Saving a run's model. A wildfire model is calibrated first, and maps one test date."""

import dataclasses
from typing import Any

from wfjax.errors import NewerFormatError, UserError
from wfjax.experiment.run_folder import RunFolder
from wfjax.geo.period import Date, Period
from wfjax.inference.calibration import Calibration, at_prevalence
from wfjax.inference.fire_model import FireModel
from wfjax.inference.saved import SavedModel
from wfjax.maps import whole_map_scores
from wfjax.maps.fire_map import MapFiles, write_map
from wfjax.maps.fire_mapper import FireMapper, training_grid
from wfjax.settings.wildfire import FireTaskSettings, WildfireSettings
from wfjax.sources import is_raster_source, open_source
from wfjax.tasks.binary_scores import Histogram
from wfjax.tasks.task import Counts


def deploy(
    saved: SavedModel, validation: Counts, folder: RunFolder, data_dir: str | None
) -> dict[str, Any]:
    """Returns each split's scores on whole maps, if there are any."""
    if not isinstance(saved.spec.task, FireTaskSettings):
        saved.write(folder.model)
        return {}
    spec, kept = saved.spec, _calibrated_on_maps(saved, folder)
    if kept and kept.spec.task == spec.task:
        return _scores(kept)
    if not kept:
        # Mapping takes a while and needs the source, so a usable model is saved before it.
        kept = dataclasses.replace(saved, calibration=_on_tiles(saved, validation["histogram"]))
        for stale in MapFiles.named(folder.map):
            stale.unlink(missing_ok=True)
        kept.write(folder.model)
    is_mappable = isinstance(spec.data, WildfireSettings) and is_raster_source(spec.source)
    if is_mappable and spec.task.map_megapixels > 0:
        kept = _map(dataclasses.replace(kept, spec=spec), folder, data_dir) or kept
    return _scores(kept)


def _scores(saved: SavedModel) -> dict[str, Any]:
    return saved.calibration.map_scores if saved.calibration else {}


def _map(saved: SavedModel, folder: RunFolder, data_dir: str | None) -> SavedModel | None:
    """Calibrates on whole maps and saves the result, unless their dates have no fire."""
    spec = saved.spec
    source = open_source(spec.source, data_dir=data_dir, **spec.data.source_options)
    model = FireModel(saved)
    mapper = FireMapper.over(model, source, training_grid(model))
    calibration = whole_map_scores.calibrate(mapper, spec.task.map_megapixels)
    if calibration is None:
        return None
    model.calibration = calibration
    if fire_pixels := calibration.map_scores["test"]["fire_pixels_by_date"]:
        date = Date.fromisoformat(max(fire_pixels, key=fire_pixels.get))
        write_map(mapper, Period(date, date), MapFiles.named(folder.map))
    saved = dataclasses.replace(saved, calibration=calibration)
    saved.write(folder.model)
    return saved


def _calibrated_on_maps(saved: SavedModel, folder: RunFolder) -> SavedModel | None:
    """These very weights, as saved earlier. Their source may no longer be at hand."""
    try:
        earlier = SavedModel.read(folder.model)
    except NewerFormatError:
        raise
    except UserError, FileNotFoundError:
        return None
    is_on_maps = earlier.calibration and earlier.calibration.fitted_on == "maps"
    return earlier if is_on_maps and earlier.weights == saved.weights else None


def _on_tiles(saved: SavedModel, counts: Histogram) -> Calibration:
    totals = saved.metadata["splits"]["validation"]
    if "region_fire_pixels" not in totals:
        return Calibration.fit(counts, "tiles")
    rate = totals["region_fire_pixels"], totals["region_labelled_pixels"]
    return Calibration.fit(at_prevalence(counts, *rate), "reweighted tiles")
