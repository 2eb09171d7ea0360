"""Several processes as one job. The first, the leader, does whatever must happen only once."""

import itertools
from collections.abc import Callable

import jax
from jax._src import distributed, hardware_utils

from wfjax.errors import UserError, require
from wfjax.progress import fall_silent

# The others wait for the leader to build a dataset, which can take days.
_PATIENCE_MS = 20 * 24 * 3600 * 1000
_SHUTDOWN_TIMEOUT_S = 60
_errands = itertools.count()


def start(coordinator: str | None, hosts: int | None, host_id: int | None) -> None:
    """Joins the other hosts, if there are any. Nothing may have asked JAX for devices yet."""
    if jax.distributed.is_initialized() or not (coordinator or hosts or _has_tpu()):
        return
    require(
        (hosts is None and host_id is None) or (coordinator and hosts and host_id in range(hosts)),
        "Give --coordinator=HOST:PORT, --hosts=N and a --host_id from 0 to N - 1.",
    )
    # That service would take SIGTERM for itself, and ignore it everywhere outside the loop.
    jax.config.update("jax_enable_preemption_service", False)
    try:
        jax.distributed.initialize(
            coordinator, hosts, host_id, shutdown_timeout_seconds=_SHUTDOWN_TIMEOUT_S
        )
    except (RuntimeError, ValueError) as error:
        raise UserError(
            f"The hosts could not join ({str(error)[:200]}). Start the same command on each."
        ) from error
    if not is_leader():
        fall_silent()


def _has_tpu() -> bool:
    """From the hardware, since asking JAX would start its backend before the hosts have joined."""
    chips, _ = hardware_utils.num_available_tpu_chips_and_device_id()
    return chips > 0 and jax.config.values["jax_platforms"] != "cpu"


def is_leader() -> bool:
    return not jax.distributed.is_initialized() or jax.process_index() == 0


def on_leader(errand: Callable[[], object]) -> None:
    """Every host calls this. The others wait for the leader, and share its error if it fails."""
    if not jax.distributed.is_initialized():
        errand()
        return
    # The coordinator's store, since a collective on the devices would time out.
    store, key = distributed.global_state.client, f"wfjax/errand/{next(_errands)}"
    assert store is not None
    if not is_leader():
        failure = store.blocking_key_value_get(key, _PATIENCE_MS)
        require(not failure, failure)
        return
    try:
        errand()
    except BaseException as error:
        store.key_value_set(key, f"On host 0: {str(error) or type(error).__name__}")
        raise
    store.key_value_set(key, "")
