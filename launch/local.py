"""Sets up a virtual environment in this checkout, then runs the demo or the tests in it.

usage: python3 launch/local.py demo [wfjax flags]
       python3 launch/local.py test [pytest flags]
       python3 launch/local.py run PROGRAM [arguments]
"""

import hashlib
import os
import pathlib
import shutil
import subprocess
import sys

ROOT = pathlib.Path(__file__).resolve().parents[1]
PYTHON = (ROOT / ".python-version").read_text().strip()
COMMANDS = {
    "demo": ["python", "-m", "wfjax.main", "--config=configs/seq_unet.py:demo"],
    "test": ["python", "-m", "pytest", "--numprocesses=2", "--dist=loadfile"],
    "run": [],
}


def interpreter() -> str:
    """The Python that wfjax needs, which may not be the one that runs this script."""
    if sys.version.startswith(f"{PYTHON}."):
        return sys.executable
    return shutil.which(f"python{PYTHON}") or sys.exit(
        f"wfjax needs Python {PYTHON}, and python{PYTHON} is not on the PATH. Install it, for "
        f"example with `uv python install {PYTHON}`, and run this again."
    )


def environment() -> pathlib.Path:
    """Returns the folder of programs, installing first if the requirements have changed."""
    home = ROOT / f".venv{PYTHON}"
    programs, stamp = home / "bin", home / "installed"
    requirements = [(ROOT / name).read_bytes() for name in ("setup.cfg", "constraints.txt")]
    wanted = hashlib.sha256(b"".join([bytes(ROOT), *requirements])).hexdigest()
    if not stamp.exists() or stamp.read_text() != wanted:
        create = [interpreter(), "-m", "venv", home]
        print(f"Installing into {home}. This takes a few minutes, once.", flush=True)
        subprocess.run(create, cwd=ROOT, check=True)
        install = ["install", "--quiet", "--constraint=constraints.txt", "--editable=.[dev]"]
        subprocess.run([programs / "python", "-m", "pip", *install], cwd=ROOT, check=True)
        stamp.write_text(wanted)
    return programs


def main(arguments: list[str]) -> None:
    if arguments[:1] in (["-h"], ["--help"]):
        print(__doc__)
        return
    if not arguments or arguments[0] not in COMMANDS or arguments == ["run"]:
        sys.exit(__doc__)
    try:
        programs = environment()
    except subprocess.CalledProcessError:
        sys.exit("The installation failed, for the reason above. Fix that and run this again.")
    command = COMMANDS[arguments[0]] + arguments[1:]
    os.environ["PATH"] = f"{programs}{os.pathsep}{os.environ['PATH']}"
    os.chdir(ROOT)
    os.execvp(command[0], command)


if __name__ == "__main__":
    main(sys.argv[1:])
