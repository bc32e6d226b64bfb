"""moto, a fixed delay away: `python -m bench.distant_cloud MOTO_URL PORT SECONDS`."""

import sys
import threading
import time

from tests.harness.wire import Wire

wire = Wire(sys.argv[1], int(sys.argv[2]))
wire.intercept = lambda sent: time.sleep(float(sys.argv[3]))
threading.Event().wait()
