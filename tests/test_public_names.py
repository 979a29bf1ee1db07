import subprocess
import sys


def test_every_public_name_loads_and_none_needs_jax():
    program = (
        "import sys\nfrom phrasecap_jax import *\nprint(default_config('demo').recipe, 'jax' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == ["lebret", "False"]
