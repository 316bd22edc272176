"""Real gRPC servers whose methods do what a test says."""

from contextlib import asynccontextmanager

from cairn_api.v1 import identity_pb2, identity_pb2_grpc, memory_pb2, memory_pb2_grpc
from cairn_runtime import rpc

SERVICES = {
    "identity": (
        identity_pb2,
        identity_pb2_grpc.IdentityServiceServicer,
        identity_pb2_grpc.add_IdentityServiceServicer_to_server,
        identity_pb2_grpc.IdentityServiceStub,
    ),
    "memory": (
        memory_pb2,
        memory_pb2_grpc.MemoryServiceServicer,
        memory_pb2_grpc.add_MemoryServiceServicer_to_server,
        memory_pb2_grpc.MemoryServiceStub,
    ),
}


@asynccontextmanager
async def answering(service, method, behave):
    """Yields a function that calls the method, whose servicer runs `behave(context)`."""
    messages, servicer_type, add, stub = SERVICES[service]

    async def answer(request, context):
        await behave(context)
        return getattr(messages, f"{method}Response")()

    servicer = servicer_type()
    setattr(servicer, method, answer)
    async with rpc.serving("127.0.0.1:0", add, servicer) as address, rpc.channel(address) as channel:
        request = getattr(messages, f"{method}Request")()
        yield lambda timeout_s=60: rpc.call(getattr(stub(channel), method), request, timeout_s=timeout_s)
