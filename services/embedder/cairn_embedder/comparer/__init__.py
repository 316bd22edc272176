"""The comparer: a service of its own, which suspects notes of repeating or contradicting each other."""
