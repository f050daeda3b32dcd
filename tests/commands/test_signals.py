import subprocess
import sys

from tests.conftest import ROOT

STOPPED_IN_A_FINALISER = """
import signal, time
from groupcap.cli._workspace import interrupt_on_signals

class Garbage:
    def __del__(self):
        signal.raise_signal(signal.SIGTERM)

interrupt_on_signals()
try:
    Garbage()
    time.sleep(5)
except KeyboardInterrupt:
    print("stopped")
"""


def test_a_request_to_stop_that_arrives_during_garbage_collection_is_not_lost():
    done = subprocess.run(
        [sys.executable, "-c", STOPPED_IN_A_FINALISER], cwd=ROOT, capture_output=True, text=True
    )
    assert (done.stdout, done.stderr) == ("stopped\n", "")
