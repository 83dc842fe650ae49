import os
import signal
import subprocess
import sys

import pytest

_COMMAND = """
import os, time
from msimg_cli.system import parallel
def work(_):
    os.write(1, b"busy\\n")
    time.sleep(600)
parallel.configure(2)
try:
    list(parallel.spread(work, [1, 2], "processes"))
except KeyboardInterrupt:
    raise SystemExit(130)
"""


@pytest.mark.parametrize(
    ("send", "stop", "status"), [(os.killpg, signal.SIGINT, 130), (os.kill, signal.SIGKILL, -9)]
)
def test_busy_workers_end_with_the_command(send, stop, status):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    process = subprocess.Popen([sys.executable, "-c", _COMMAND], **pipes, text=True, start_new_session=True)
    assert [process.stdout.readline() for _ in range(2)] == ["busy\n"] * 2
    send(process.pid, stop)
    assert "Traceback" not in process.communicate(timeout=60)[1]  # the pipes close with the last of them
    assert process.returncode == status
