"""Keeping compiled programs from one process to the next."""

import jax

from wfjax import files

_COMPILATION_CACHE_BYTES = 2 << 30


def cache_compilations() -> None:
    """Spares a resumed or repeated run from compiling, unless the user has set up JAX's cache."""
    if not jax.config.values["jax_compilation_cache_dir"]:
        jax.config.update("jax_compilation_cache_dir", str(files.cache_dir() / "compiled"))
        jax.config.update("jax_compilation_cache_max_size", _COMPILATION_CACHE_BYTES)
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.1)
