import subprocess
import sys

import pytest

from tests.support.cli import ROOT
from wfjax.main import COMMANDS, main


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_help_fits_a_screen_and_has_an_example(command, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "100")
    with pytest.raises(SystemExit):
        main([*command.split(), "--help"])
    text = capsys.readouterr().out
    assert len(text.splitlines()) <= 36 and "example:" in text and "logtostderr" not in text


def test_a_config_error_loads_no_slow_library():
    script = (
        "import sys; from wfjax.main import main\n"
        "assert main(['--config=seq_unet', '--config.train.stpes=1']) == 1\n"
        "print(*{'jax', 'tensorflow', 'matplotlib', 'rasterio', 'ee'} & set(sys.modules))"
    )
    assert not subprocess.check_output([sys.executable, "-c", script], cwd=ROOT).strip()
