# A library for each layer of the package, from the bottom up. tests/test_bazel.py checks them.

load("@rules_python//python:defs.bzl", "py_binary", "py_library", "py_test")

package(default_visibility = ["//visibility:public"])

py_library(
    name = "base",
    srcs = [
        "wfjax/__init__.py",
        "wfjax/errors.py",
        "wfjax/files.py",
        "wfjax/process.py",
        "wfjax/progress.py",
        "wfjax/threads.py",
        "wfjax/version.py",
    ],
    data = ["wfjax/py.typed"],
    deps = [
        "@pypi//etils",
        "@pypi//gcsfs",
        "@pypi//tqdm",
    ],
)

py_library(
    name = "geo",
    srcs = glob(["wfjax/geo/**/*.py"]),
    deps = [
        ":base",
        "@pypi//affine",
        "@pypi//jaxtyping",
        "@pypi//numpy",
        "@pypi//pyproj",
        "@pypi//scipy",
        "@pypi//shapely",
    ],
)

py_library(
    name = "settings",
    srcs = glob(["wfjax/settings/**/*.py"]),
    deps = [
        ":base",
        ":geo",
    ],
)

py_library(
    name = "models",
    srcs = glob(["wfjax/models/**/*.py"]),
    deps = [
        ":base",
        "@pypi//flax",
        "@pypi//huggingface_hub",
        "@pypi//jax",
        "@pypi//jaxtyping",
        "@pypi//numpy",
        "@pypi//safetensors",
    ],
)

py_library(
    name = "events",
    srcs = glob(["wfjax/events/**/*.py"]),
    deps = [
        ":base",
        ":geo",
        ":settings",
        "@pypi//etils",
        "@pypi//numpy",
        "@pypi//pyogrio",
        "@pypi//requests",
        "@pypi//shapely",
    ],
)

py_library(
    name = "sources",
    srcs = glob(["wfjax/sources/**/*.py"]),
    deps = [
        ":base",
        ":geo",
        ":settings",
        "@pypi//affine",
        "@pypi//cftime",
        "@pypi//earthengine_api",
        "@pypi//etils",
        "@pypi//google_api_python_client",
        "@pypi//jaxtyping",
        "@pypi//numpy",
        "@pypi//protobuf",
        "@pypi//pyproj",
        "@pypi//rasterio",
        "@pypi//requests",
        "@pypi//scipy",
        "@pypi//shapely",
    ],
)

py_library(
    name = "chips",
    srcs = glob(["wfjax/chips/**/*.py"]),
    deps = [
        ":base",
        ":events",
        ":geo",
        ":settings",
        ":sources",
        "@pypi//jaxtyping",
        "@pypi//numpy",
        "@pypi//pillow",
        "@pypi//pyproj",
        "@pypi//shapely",
    ],
)

py_library(
    name = "tasks",
    srcs = glob(["wfjax/tasks/**/*.py"]),
    deps = [
        ":base",
        ":geo",
        ":models",
        ":settings",
        "@pypi//flax",
        "@pypi//jax",
        "@pypi//jaxtyping",
        "@pypi//numpy",
        "@pypi//optax",
        "@pypi//scikit_learn",
        "@pypi//scipy",
    ],
)

py_library(
    name = "datasets",
    srcs = glob(["wfjax/datasets/**/*.py"]),
    deps = [
        ":base",
        ":chips",
        ":events",
        ":geo",
        ":settings",
        ":sources",
        "@pypi//apache_beam",
        "@pypi//etils",
        "@pypi//filelock",
        "@pypi//importlib_resources",
        "@pypi//jaxtyping",
        "@pypi//numpy",
        "@pypi//pillow",
        "@pypi//protobuf",
        "@pypi//scipy",
        "@pypi//tensorflow_cpu",
        "@pypi//tensorflow_datasets",
    ],
)

py_library(
    name = "training",
    srcs = glob(["wfjax/training/**/*.py"]),
    deps = [
        ":base",
        ":settings",
        ":tasks",
        "@pypi//etils",
        "@pypi//flax",
        "@pypi//jax",
        "@pypi//jaxtyping",
        "@pypi//numpy",
        "@pypi//optax",
        "@pypi//orbax_checkpoint",
        "@pypi//tensorboardx",
    ],
)

py_library(
    name = "pipelines",
    srcs = glob(["wfjax/pipelines/**/*.py"]),
    deps = [
        ":base",
        ":datasets",
        ":settings",
        "@pypi//jaxtyping",
        "@pypi//numpy",
        "@pypi//tensorflow_cpu",
        "@pypi//tensorflow_datasets",
    ],
)

py_library(
    name = "inference",
    srcs = glob(["wfjax/inference/**/*.py"]),
    deps = [
        ":base",
        ":geo",
        ":models",
        ":settings",
        ":sources",
        ":tasks",
        ":training",
        "@pypi//etils",
        "@pypi//flax",
        "@pypi//jax",
        "@pypi//jaxtyping",
        "@pypi//numpy",
        "@pypi//safetensors",
        "@pypi//scipy",
    ],
)

py_library(
    name = "maps",
    srcs = glob(["wfjax/maps/**/*.py"]),
    deps = [
        ":base",
        ":chips",
        ":events",
        ":geo",
        ":inference",
        ":settings",
        ":sources",
        ":tasks",
        "@pypi//affine",
        "@pypi//etils",
        "@pypi//matplotlib",
        "@pypi//numpy",
        "@pypi//pyogrio",
        "@pypi//rasterio",
        "@pypi//shapely",
    ],
)

py_library(
    name = "reports",
    srcs = glob(["wfjax/reports/**/*.py"]),
    data = ["wfjax/reports/page.html"],
    deps = [
        ":base",
        ":chips",
        ":geo",
        ":settings",
        ":tasks",
        ":training",
        "@pypi//jax",
        "@pypi//jinja2",
        "@pypi//matplotlib",
        "@pypi//numpy",
        "@pypi//scipy",
    ],
)

py_library(
    name = "presets",
    srcs = glob(["wfjax/presets/**/*.py"]),
    deps = [
        ":base",
        ":settings",
        "@pypi//ml_collections",
    ],
)

py_library(
    name = "experiment",
    srcs = glob(["wfjax/experiment/**/*.py"]),
    deps = [
        ":base",
        ":chips",
        ":datasets",
        ":events",
        ":geo",
        ":inference",
        ":maps",
        ":models",
        ":pipelines",
        ":reports",
        ":settings",
        ":sources",
        ":tasks",
        ":training",
        "@pypi//etils",
        "@pypi//filelock",
        "@pypi//jax",
        "@pypi//numpy",
        "@pypi//tensorflow_datasets",
    ],
)

py_library(
    name = "commands",
    srcs = glob(["wfjax/commands/**/*.py"]),
    deps = [
        ":base",
        ":chips",
        ":datasets",
        ":events",
        ":experiment",
        ":geo",
        ":inference",
        ":maps",
        ":reports",
        ":settings",
        ":sources",
        ":training",
        "@pypi//etils",
        "@pypi//jax",
    ],
)

py_library(
    name = "cli",
    srcs = ["wfjax/main.py"],
    deps = [
        ":base",
        ":commands",
        ":configs",
    ],
)

py_library(
    name = "configs",
    srcs = glob(["configs/*.py"]),
    deps = [
        ":geo",
        ":presets",
        ":reports",
        ":settings",
        "@pypi//ml_collections",
    ],
)

py_library(
    name = "test_support",
    testonly = True,
    srcs = glob(["tests/support/**/*.py"]),
    deps = [
        ":cli",
        "@pypi//google_crc32c",
        "@pypi//pytest",
    ],
)

py_library(
    name = "tests_lib",
    testonly = True,
    srcs = glob(
        ["tests/**/*.py"],
        exclude = ["tests/support/**/*.py"],
    ),
    deps = [
        ":benchmarks_lib",
        ":test_support",
        "@pypi//pytest_xdist",
        "@pypi//rio_cogeo",
    ],
)

py_library(
    name = "benchmarks_lib",
    testonly = True,
    srcs = glob(["benchmarks/*.py"]),
    deps = [
        ":cli",
        ":test_support",
        "@pypi//keras",
    ],
)

filegroup(
    name = "project_files",
    srcs = [
        ".python-version",
        "BUILD",
        "README.md",
        "constraints.txt",
        "setup.cfg",
    ] + glob([
        "docs/**/*.*",
        "launch/*.*",
    ]) + ["CHANGELOG.md"],
)

py_binary(
    name = "main",
    srcs = ["wfjax/main.py"],
    deps = [":cli"],
)

py_binary(
    name = "benchmark",
    testonly = True,
    srcs = ["benchmarks/__main__.py"],
    main = "benchmarks/__main__.py",
    deps = [":benchmarks_lib"],
)

[py_test(
    name = path[len("tests/"):-len(".py")].replace("/", "_"),
    size = "large",
    srcs = ["tests/support/run_pytest.py"],
    args = [path],
    data = [":project_files"],
    main = "tests/support/run_pytest.py",
    deps = [":tests_lib"],
) for path in glob(["tests/**/test_*.py"])]
