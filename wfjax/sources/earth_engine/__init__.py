"""Google Earth Engine, through a cache on disk."""
