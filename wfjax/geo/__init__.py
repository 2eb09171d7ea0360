"""Grids, periods, resampling, and the catalogue of layers and channels."""
