"""`cairn admin`: the operator's commands, which work on the database itself."""
