"""What Bazel's test targets run."""

import sys

import pytest

if __name__ == "__main__":
    status = pytest.main(sys.argv[1:])
    # A file may hold only slow tests.
    sys.exit(0 if status == pytest.ExitCode.NO_TESTS_COLLECTED else status)
