"""From Earth Engine to trained models, in JAX."""

__version__ = "0.1.0"
