"""What the operator alone may see and do. The database must be open as its owner."""
