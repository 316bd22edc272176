"""Wires the identity service."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from typing import Any

import grpc

from cairn_api.v1.identity_pb2_grpc import add_IdentityServiceServicer_to_server
from cairn_api.v1.oauth_pb2_grpc import add_OAuthServiceServicer_to_server
from cairn_core.scanning.secret_scan import SecretScanner
from cairn_db.database import open_database
from cairn_db.erasure import keep_erasing
from cairn_db.operator.retention import keep_applying
from cairn_identity.callers import Gate
from cairn_identity.oauth.actions import Authorizer
from cairn_identity.oauth.documents import DocumentFetcher
from cairn_identity.oauth.rpc import OAuthService
from cairn_identity.oidc.provider import Provider
from cairn_identity.oidc.rechecks import Rechecker
from cairn_identity.rpc import IdentityService
from cairn_identity.settings import Settings, trusted_authorities
from cairn_runtime.background import in_background
from cairn_runtime.rpc import serving

__all__ = ["Settings", "running"]


def _add_both(services: tuple[Any, Any], server: grpc.aio.Server) -> None:
    add_IdentityServiceServicer_to_server(services[0], server)
    add_OAuthServiceServicer_to_server(services[1], server)


@asynccontextmanager
async def running(settings: Settings) -> AsyncIterator[str]:
    provider = Provider(settings) if settings.oidc_issuer else None
    documents = DocumentFetcher(trusted_authorities(settings.oauth_ca_file), settings.oauth_client_document_networks)
    async with open_database(settings, "identity") as db:
        scanner = await asyncio.to_thread(SecretScanner, settings.cache_dir)
        oauth = OAuthService(db, settings, Authorizer(db, settings, scanner, documents), provider)
        gates = Gate(IdentityService(db, settings, scanner, settings), db), Gate(oauth, db)
        async with (
            in_background(keep_applying(db)),
            in_background(keep_erasing(db)),
            in_background(Rechecker(db, settings, provider).run()) if provider else nullcontext(),
            serving(settings.listen, _add_both, gates) as address,
        ):
            yield address
