"""Python runs this at its start when the folder is on PYTHONPATH. So a test's runners share its clock."""

import os
import time

_real, _behind = time.time, float(os.environ["SECONDS_BEHIND"])
time.time = lambda: _real() - _behind
