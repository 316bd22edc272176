"""The options and help of each client command. Each imports its work only to do it."""
