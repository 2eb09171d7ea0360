"""Times wfjax and its peers in turn, on the same work. A ratio above 1 means wfjax is ahead."""

import argparse
import importlib.util
import json
import pathlib
import re
import subprocess
import sys
import tempfile
from typing import Any

from benchmarks.cases import SIZES, Case
from wfjax.progress import table

_NEEDS = {"PyTorch": "torch", "smp": "segmentation_models_pytorch", "Keras": "tensorflow"}
_COLUMNS = (
    ("", "name", "s"),
    ("JAX", "jax", "s"),
    ("unit", "unit", "s"),
    ("wfjax", "wfjax", ".4g"),
    ("peer", "peer", ".4g"),
    ("", "peer_name", "s"),
    ("ratio", "ratio", ".2f"),
    ("steady", "steady_ratio", ".2f"),
    ("GB", "peak_gb", ".1f"),
    ("peer GB", "peer_gb", ".1f"),
    ("compile s", "compile_s", ".0f"),
    ("of peak", "share_of_peak", ".0%"),
    ("in products", "matrix_time_share", ".0%"),
    ("products, of peak", "matrix_share_of_peak", ".0%"),
    ("rest, of bandwidth", "other_share_of_bandwidth", ".0%"),
)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("--json", type=pathlib.Path, metavar="FILE", help="also write every measurement here")
    add("--sizes", choices=SIZES, default="main", help="nothing was tuned on the other ones")
    add("--rows", default="", metavar="REGEX", help="only the rows whose names match")
    add("--peers", default="", metavar="REGEX", help="only the peers whose names match")
    args = parser.parse_args()

    rows: list[dict[str, Any]] = []
    for case in SIZES[args.sizes]:
        if re.search(args.rows, case.name) and (row := _compare(case, args.peers)):
            rows.append(row)
            if args.json:
                args.json.write_text(json.dumps(rows, indent=2))
    print(table([[title for title, _, _ in _COLUMNS], *map(_cells, rows)]))


def _compare(case: Case, peer_pattern: str) -> dict[str, Any] | None:
    def is_installed(package: str) -> bool:
        if not (found := importlib.util.find_spec(package)):
            print(f"{case.name}: leaving out what needs {package}", file=sys.stderr)
        return bool(found)

    if case.kind in ("pipeline", "train") and not is_installed("tensorflow"):
        return None
    names = [
        name for name in case.peers
        if re.search(peer_pattern, name) and is_installed(_NEEDS.get(name.split()[0], "wfjax"))
    ]  # fmt: skip
    with tempfile.TemporaryDirectory() as scratch:
        ours = _measure(case, "wfjax", scratch)
        peers = {name: _measure(case, name, scratch) for name in names}
    best = max(peers, key=lambda name: peers[name]["rate"], default=None)
    to_beat = best and peers[best]["rate"]
    return {
        "name": case.name,
        "unit": case.unit,
        "wfjax": ours["rate"],
        "peer": to_beat,
        "peer_name": best,
        "ratio": to_beat and ours["rate"] / to_beat,
        "steady_ratio": to_beat and ours.get("steady_rate") and ours["steady_rate"] / to_beat,
        "measurements": {"wfjax": ours} | peers,
    }


def _measure(case: Case, contestant: str, scratch: str) -> dict[str, Any]:
    command = [sys.executable, "-m", "benchmarks.worker", case.name, contestant, scratch]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{case.name}: {contestant} failed.\n{done.stderr[-2000:]}")
    found: dict[str, Any] = json.loads(done.stdout.splitlines()[-1])
    print(f"{case.name}: {contestant} {found['rate']:.3g} {case.unit}", file=sys.stderr)
    return found


def _cells(row: dict[str, Any]) -> list[str]:
    ours, theirs = (row["measurements"].get(name, {}) for name in ("wfjax", row["peer_name"]))
    values = row | ours | {"peer_gb": theirs.get("peak_gb")}
    return [
        "-" if values.get(key) is None else format(values[key], form) for _, key, form in _COLUMNS
    ]


if __name__ == "__main__":
    main()
