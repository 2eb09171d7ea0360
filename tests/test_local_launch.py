import shutil
import subprocess
import sys

import pytest

from tests.support.cli import ROOT

# Its environments have a Python that installs nothing, and a program that says where it is.
OTHER_PYTHON = """#!/bin/sh
export PATH=/usr/bin:/bin
mkdir -p "$3/bin"
printf '#!/bin/sh\\n' > "$3/bin/python"
printf '#!/bin/sh\\necho "$0"\\n' > "$3/bin/where"
chmod +x "$3"/bin/*
"""


@pytest.fixture
def checkout(tmp_path):
    (tmp_path / "launch").mkdir()
    for name in ("launch/local.py", "setup.cfg", "constraints.txt"):
        shutil.copy(ROOT / name, tmp_path / name)
    (tmp_path / ".python-version").write_text("3.99\n")
    return tmp_path.resolve()


def run_where(checkout):
    command = [sys.executable, checkout / "launch/local.py", "run", "where"]
    return subprocess.run(command, env={"PATH": str(checkout)}, capture_output=True, text=True)


def test_another_python_finds_the_one_that_is_needed(checkout):
    (checkout / "python3.99").write_text(OTHER_PYTHON)
    (checkout / "python3.99").chmod(0o755)
    assert run_where(checkout).stdout.splitlines()[-1] == str(checkout / ".venv3.99/bin/where")


def test_a_missing_python_is_named_before_anything_is_made(checkout):
    done = run_where(checkout)
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.startswith("wfjax needs Python 3.99")
    assert not list(checkout.glob(".venv*"))
