"""A Kubernetes node for the cluster drill, which leaves its host as it found it."""
