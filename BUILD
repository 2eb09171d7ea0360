# Bazel targets. CI installs with pip and does not build these.

load("@pypi//:requirements.bzl", "all_requirements")
load("@rules_python//python:defs.bzl", "py_binary", "py_library", "py_test")

package(default_visibility = ["//visibility:public"])

py_library(
    name = "wfjax_lib",
    srcs = glob(["wfjax/**/*.py"]),
    data = glob(["configs/*.py"]),
    deps = all_requirements,
)

py_binary(
    name = "main",
    srcs = ["wfjax/main.py"],
    deps = [":wfjax_lib"],
)

py_test(
    name = "all_tests",
    size = "enormous",
    srcs = glob(["tests/**/*.py"]),
    data = ["setup.cfg"] + glob([
        "docs/*.md",
        "launch/*",
    ]),
    main_module = "pytest",
    deps = [":wfjax_lib"],
)
