"""Rasters on disk, described by a layers.toml."""
