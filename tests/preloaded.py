"""What the fork server of forked.py loads once, for all of its processes."""

import gc
from importlib import import_module

from monitor.engine.site import warm_up

for name in ("cli.app", "config", "service.run", "service.live", "service.control"):
    import_module(f"monitor.{name}")
warm_up()
# A collection in a forked process would copy every page.
gc.freeze()
