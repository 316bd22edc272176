"""The commands under `cairn admin`."""

import typer

from cairn_core.data_folder import DataFolder
from cairn_server.admin import access, backup, certificates, maintenance, mirrors, retention, webhooks
from cairn_server.options import DataOption

admin = typer.Typer(no_args_is_help=True)
admin.add_typer(maintenance.commands)
admin.add_typer(access.commands)
admin.add_typer(backup.commands)
admin.add_typer(certificates.commands)
admin.add_typer(retention.commands)
admin.add_typer(mirrors.commands, name="mirror")
admin.add_typer(webhooks.commands, name="webhook")


@admin.callback()
def _admin(context: typer.Context, data: DataOption = None) -> None:
    """Manage people, scopes, tokens and backups. Works on the local Cairn, or on CAIRN_DATABASE_URL."""
    context.obj = DataFolder.at(data)
