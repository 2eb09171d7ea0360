"""Bazel cannot build offline, so these keep BUILD in step with the code."""

import ast
import collections
import importlib.metadata
import re
import sys

import pytest

from tests.support.cli import ROOT

# Top-level names that several distributions share, or that one provides on some platforms only.
DISTRIBUTIONS = {"google": "protobuf", "tensorflow": "tensorflow_cpu", "orbax": "orbax_checkpoint"}
# Installed by hand for the benchmarks, and for the slow comparison with timm.
OPTIONAL = {"torch", "timm", "segmentation_models_pytorch"}


@pytest.fixture(scope="module")
def targets():
    found = {}

    def rule(name, **fields):
        found[f":{name}"] = collections.defaultdict(list, fields)

    def glob(patterns, exclude=()):
        paths = {path.relative_to(ROOT).as_posix() for each in patterns for path in ROOT.glob(each)}
        return sorted(paths - set(exclude and glob(exclude)))

    names = dict.fromkeys(("py_library", "py_binary", "py_test", "filegroup"), rule)
    names |= dict.fromkeys(("load", "package"), lambda *_, **__: None)
    exec((ROOT / "BUILD").read_text(), names | {"glob": glob})
    return found


def imported(path):
    for node in ast.walk(ast.parse((ROOT / path).read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def label_of(module, owners, distributions):
    parts = module.split(".")
    for length in range(len(parts), 0, -1):
        stem = "/".join(parts[:length])
        if owner := owners.get(f"{stem}.py") or owners.get(f"{stem}/__init__.py"):
            return owner
    if parts[0] in {*sys.stdlib_module_names, *OPTIONAL, "tests"}:
        return None
    name = DISTRIBUTIONS.get(parts[0]) or distributions[parts[0]][0]
    return f"@pypi//{re.sub('[-.]', '_', name.lower())}"


def test_every_source_file_is_in_a_target(targets):
    listed = {path for target in targets.values() for path in target["srcs"]}
    folders = ("wfjax", "configs", "tests", "benchmarks", "launch")
    assert listed >= {
        str(path.relative_to(ROOT)) for each in folders for path in (ROOT / each).rglob("*.py")
    }
    assert all((ROOT / path).exists() for path in listed)


def test_every_import_is_a_pinned_dependency_of_its_target(targets):
    owners = {path: name for name, target in reversed(targets.items()) for path in target["srcs"]}
    distributions, missing = importlib.metadata.packages_distributions(), set()
    pins = re.findall(r"^([\w.-]+)==", (ROOT / "constraints.txt").read_text(), re.MULTILINE)
    known = {*targets, *(f"@pypi//{re.sub('[-.]', '_', pin)}" for pin in pins)}

    def reached(name):
        return {name}.union(*map(reached, targets[name]["deps"])) if name in targets else {name}

    for path, name in owners.items():
        # A library names what it imports. Tests and benchmarks may rely on what those bring.
        have = {name, *targets[name]["deps"]} if path.startswith("wfjax") else reached(name)
        assert have <= known
        if path.endswith(".py") and path != "wfjax/__init__.py":
            needs = {label_of(each, owners, distributions) for each in imported(path)}
            missing |= {(name, label) for label in needs - have if label}
    assert sorted(missing) == []
