"""Keeps pydantic from importing logfire in a process that has no use for it.

logfire registers a pydantic plug-in, so building any first model imports all of logfire, which takes about as
long as the rest of a short run. `defer_logfire` has pydantic skip that plug-in. The gym's own, which pyproject.toml
registers, takes its place once something else imports logfire, so `logfire.instrument_pydantic()` still works for an
agent in this process.

pydantic imports this module in every process of the environment, so it imports nothing heavy.
"""

import os
import sys
from typing import Any

_DISABLED_PLUGINS = "PYDANTIC_DISABLE_PLUGINS"


class DeferredPlugin:
    """A pydantic plug-in that acts as logfire's does, if that was skipped and logfire has been imported since."""

    active = False

    def new_schema_validator(self, *arguments: Any, **options: Any) -> Any:
        # While logfire is still being imported, it lacks this name.
        if not self.active or not hasattr(sys.modules.get("logfire"), "instrument_pydantic"):
            return None, None, None
        from logfire.integrations.pydantic import plugin as logfire_plugin

        return logfire_plugin.new_schema_validator(*arguments, **options)


plugin = DeferredPlugin()


def defer_logfire() -> None:
    """Have pydantic load its plug-ins now, without logfire's. The modules with the gym's base models call this.

    pydantic loads them only once, so the variable is set only for a moment, and no child process inherits it.
    """
    if plugin.active or "logfire" in sys.modules or _DISABLED_PLUGINS in os.environ:
        return
    from pydantic import TypeAdapter

    os.environ[_DISABLED_PLUGINS] = "logfire-plugin"
    try:
        TypeAdapter(int)
    finally:
        del os.environ[_DISABLED_PLUGINS]
    plugin.active = True
