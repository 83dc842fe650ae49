import subprocess
import sys

PROGRAM = """
import sys
import numpy as np
from msimg_cli.patches.places import daps
print(daps(np.array([[1, 2], [3, 4], [90, 90]]), 4, 2).tolist(), "numba.np.linalg" in sys.modules)
"""


def test_a_later_process_runs_stored_machine_code_without_the_compiler():
    answers = [subprocess.check_output([sys.executable, "-c", PROGRAM], text=True) for _ in range(2)]
    assert answers[1] == "[[1, 2]] False\n"
