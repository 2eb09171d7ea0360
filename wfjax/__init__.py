"""From Earth Engine to trained models to maps, in JAX."""

import os
from typing import TYPE_CHECKING

from wfjax.errors import UserError
from wfjax.version import __version__

if TYPE_CHECKING:
    from wfjax.inference.loading import Model

__all__ = ["UserError", "__version__", "load"]


def load(path: str | os.PathLike[str]) -> "Model":
    """Opens the trained model in a run's folder, or in a copy of its `model/` folder."""
    from wfjax.inference import loading  # JAX is slow to import, and datasets do not need it.

    return loading.load(path)
