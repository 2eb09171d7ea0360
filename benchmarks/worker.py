"""Times one contestant on one case, in a process of its own, and prints JSON.

usage: python -m benchmarks.worker CASE CONTESTANT SCRATCH_FOLDER
"""

import json
import os
import pathlib
import sys

from benchmarks.cases import SIZES, Case
from benchmarks.timing import Measurement
from wfjax import process


def _run(case: Case, contestant: str, scratch: pathlib.Path) -> Measurement:
    if contestant.startswith(("PyTorch", "smp")):
        from benchmarks import torch_peer

        return getattr(torch_peer, case.kind)(case, scratch, contestant.endswith("compiled"))
    if contestant == "Keras":
        os.environ["TF_ENABLE_ONEDNN_OPTS"] = "1"
        from benchmarks import keras_peer

        return keras_peer.fire_step(case, scratch)
    if contestant.startswith("tf.data"):
        from benchmarks import data

        return data.gzip_pipeline(case, scratch)
    process.set_up_libraries()
    if contestant == "wfjax" and case.kind in ("pipeline", "train"):
        from benchmarks import data

        return getattr(data, case.kind)(case, scratch)
    from benchmarks import ours

    return getattr(ours, case.kind, ours.step)(case, scratch)


if __name__ == "__main__":
    process.restart_with_huge_pages()  # The peers get them too.
    name, contestant, scratch = sys.argv[1:]
    os.environ["XDG_CACHE_HOME"] = scratch  # So that compiling is timed.
    case = next(each for cases in SIZES.values() for each in cases if each.name == name)
    found = _run(case, contestant, pathlib.Path(scratch))
    print(json.dumps(found | {"jax": getattr(sys.modules.get("jax"), "__version__", "")}))
