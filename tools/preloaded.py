"""What the process that `tools.forks` copies has imported."""

import gc
from importlib import import_module

from cairn_server.process import prepare_process

prepare_process()
for module in ("tools.forks", "cairn_cli.commands.app", "cairn_server.local.instance", "cairn_server.replica"):
    import_module(module)
gc.freeze()  # or each fork's first collection would copy every page
