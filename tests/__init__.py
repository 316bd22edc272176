import os

# gRPC otherwise remarks on a fork now and then, in the output that a test of a command reads.
os.environ.setdefault("GRPC_VERBOSITY", "ERROR")
