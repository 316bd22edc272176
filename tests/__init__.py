import os

# As in Cairn's own processes. gRPC otherwise remarks on a fork now and then, in the output that a test reads.
os.environ |= {"GRPC_VERBOSITY": "NONE", "GRPC_ENABLE_FORK_SUPPORT": "0", "OPENBLAS_NUM_THREADS": "1"}
