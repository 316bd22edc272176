"""Secrets, over gRPC."""

from cairn_api.v1 import secrets_pb2 as pb
from cairn_api.v1.secrets_pb2_grpc import SecretServiceServicer
from cairn_core.errors import InvalidArgument, require_at_most
from cairn_core.kinds.secret_names import require_variable_name
from cairn_core.scopes import scope_path
from cairn_memory.secrets import policy, store
from cairn_memory.servicer import Servicer
from cairn_runtime.rows import to_message
from cairn_runtime.rpc import Context

_MAX_NAMES = 100


class SecretCalls(Servicer, SecretServiceServicer):
    async def ListSecrets(self, request: pb.ListSecretsRequest, context: Context) -> pb.ListSecretsResponse:
        session = self.session(context, scope_path(request.scope))
        page = await store.list_secrets(session, self.page_rows(request.limit), max(request.offset, 0))
        return to_message(pb.ListSecretsResponse, page)

    async def ResolveSecrets(self, request: pb.ResolveSecretsRequest, context: Context) -> pb.ResolveSecretsResponse:
        require_at_most("names", len(request.names), _MAX_NAMES, "items")
        if not (names := list(map(require_variable_name, request.names))):
            raise InvalidArgument("`names` is required.", field="names")
        session, scope = self.session(context), scope_path(request.scope)
        if scope and (found := await store.resolve_secrets(session, scope, names)):
            return to_message(pb.ResolveSecretsResponse, {"results": found})
        raise policy.refusal(names, scope, await store.find_namesakes(session, scope, names))
