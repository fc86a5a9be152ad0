"""League training for multi-agent team battles."""

import sys

from hmp_pl.system import builds, checkouts

__version__ = "0.1.0"

checkouts.require_own(getattr(sys.modules["__main__"], "__file__", None))
checkouts.use_own_configs()
builds.require_current()
