from cairn_cli.output import *  # noqa: F403
