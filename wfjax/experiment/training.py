"""From a config to a finished run."""

import contextlib
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
from jax.experimental.multihost_utils import process_allgather

from wfjax import files
from wfjax.errors import require
from wfjax.experiment import data
from wfjax.experiment.config import pretraining_spec
from wfjax.experiment.run_folder import RunFolder
from wfjax.progress import say
from wfjax.settings.spec import Spec
from wfjax.training import hosts


def train(
    spec: Spec,
    folder: RunFolder,
    data_dir: str | None,
    command: Sequence[str],
    *,
    profile: bool = False,
    rescore: bool = True,
) -> dict[str, Any]:
    """Builds what is missing, trains or resumes, and scores.

    Args:
        command: The user's arguments, for showing how to complete them.
        rescore: Whether a finished run is scored again, or just read.
    """
    located = data.locate(spec, data_dir, command, folder.started_dataset())
    folder.check_resumable(spec, located.dataset.name)
    if not rescore and folder.results.exists():
        examples = located.built_together().size("train")
        if folder.is_finished(spec, examples):
            finished: dict[str, Any] = files.read_json(folder.results)
            return finished

    # These are slow to import, and the mistakes above are the common ones.
    from wfjax.experiment.initial_weights import check_available
    from wfjax.experiment.run import open_run

    _require_shared(folder)
    if not next(folder.checkpoints.glob("[0-9]*"), None):
        check_available(spec.model)
    if spec.pretraining:
        say(f"Pre-training with {spec.pretraining}")
        train(pretraining_spec(spec), folder.pretraining, data_dir, command, rescore=False)
    dataset = located.built_together()
    require(dataset.size("train"), f"{dataset.name} has no training split. Use `wfjax evaluate`.")
    with contextlib.ExitStack() as held:
        hosts.on_leader(lambda: held.enter_context(folder.locked()))
        # A build can take hours, in which another run may have taken the folder.
        hosts.on_leader(lambda: folder.check_resumable(spec, dataset.name))
        run = open_run(spec, dataset, folder)
        run.train(profile)
        return run.conclude(data_dir, folder.outputs())


def _require_shared(folder: RunFolder) -> None:
    """Hosts write a checkpoint together, and on their own disks would each hold a useless part."""
    if jax.process_count() > 1:
        marker = folder.path / ".shared"
        hosts.on_leader(lambda: files.write_whole(marker, b""))
        seen = process_allgather(np.array(marker.exists())).all()
        hosts.on_leader(marker.unlink)
        require(
            seen, f"Not every host sees {folder.path}. Use a --workdir such as gs://BUCKET/RUN."
        )
