"""Spares each Python process of the suite the work that no test can observe.

tests/quick.py puts this folder on the path, so a fresh interpreter, such as a further DDP rank, runs it as it starts.
"""

import atexit
import gc
import os
import sys
from types import SimpleNamespace

# Imports, Hydra and torch's tracer make objects by the million, and searching them for garbage costs seconds.
gc.set_threshold(50_000, 20, 20)
atexit.register(gc.freeze)

# Only a power cut could tell that the disk was not waited for. A bad descriptor still raises.
os.fsync = os.fstat

# Lightning's torchmetrics takes a second to import this, only to look for one name. Our users need no SciPy.
sys.modules["scipy.signal"] = SimpleNamespace(hamming=None, __spec__=None)
