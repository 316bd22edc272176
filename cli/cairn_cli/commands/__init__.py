"""The options and help of each client command. A command imports its code only when it runs, so `cairn` starts fast."""
