"""Managing passkeys, and signing with one."""
