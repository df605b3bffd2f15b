import subprocess
import sys

import pytest


@pytest.mark.parametrize("package", ["rbgraph", "rbtable", "rbtext", "rbvision"])
def test_help_imports_nothing_heavy(package):
    script = (
        f"import sys; from {package}.cli import app; app(['audit', '--help'], standalone_mode=False); "
        "sys.exit(sorted({'torch', 'pandas', 'numpy'} & set(sys.modules)) or 0)"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert (result.returncode, result.stderr) == (0, "")
    assert "--out" in result.stdout
