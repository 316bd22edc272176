"""Mutual TLS between the services: who may call whom, and reloading certificates when their files change."""

import logging
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import grpc
from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from cairn_core.errors import SetupError
from cairn_runtime.telemetry import metrics

CALLERS = {
    "identity": ("gateway", "portal"),
    "memory": ("gateway", "portal"),
    "search": ("gateway", "portal"),
    "embedder": ("search",),
}

_RECHECK_S = 2.0

log = logging.getLogger(__name__)


def certificate_name(service: str) -> str:
    return f"cairn-{service}"


@dataclass(frozen=True)
class Bundle:
    authorities: bytes
    key: bytes = field(repr=False)
    chain: bytes

    def for_client(self) -> grpc.ChannelCredentials:
        return grpc.ssl_channel_credentials(self.authorities, self.key, self.chain)

    def for_server(self) -> grpc.ServerCertificateConfiguration:
        return grpc.ssl_server_certificate_configuration([(self.key, self.chain)], self.authorities)


def _checked_certificate(bundle: Bundle, service: str) -> x509.Certificate:
    """Checks the files. gRPC would accept a broken set, and then fail each handshake without saying why."""
    try:
        x509.load_pem_x509_certificates(bundle.authorities)
        certificate = x509.load_pem_x509_certificates(bundle.chain)[0]
        key = load_pem_private_key(bundle.key, None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        raise ValueError("tls.crt, tls.key and ca.crt must be PEM files, and the key without a password") from None
    if key.public_key() != certificate.public_key():
        raise ValueError("tls.key is not the key of tls.crt")
    alternatives = [
        each.value for each in certificate.extensions if isinstance(each.value, x509.SubjectAlternativeName)
    ]
    if not any(certificate_name(service) in names.get_values_for_type(x509.DNSName) for names in alternatives):
        raise ValueError(f"tls.crt lacks the DNS name {certificate_name(service)}")
    return certificate


class Certificates:
    def __init__(self, folder: Path, service: str) -> None:
        self._folder = folder
        self._service = service
        self._callers = {certificate_name(caller).encode() for caller in CALLERS.get(service, ())}
        self._checked_at = time.monotonic()
        self._complaint = ""
        try:
            self._use(self._read())
        except (OSError, ValueError) as failure:
            raise SetupError(f"CAIRN_TLS_DIR cannot be used: {failure}.") from None

    def _read(self) -> Bundle:
        return Bundle(*((self._folder / name).read_bytes() for name in ("ca.crt", "tls.key", "tls.crt")))

    def _use(self, bundle: Bundle) -> None:
        own = _checked_certificate(bundle, self._service).not_valid_after_utc
        authorities = x509.load_pem_x509_certificates(bundle.authorities)  # two, while one replaces the other
        self._expires_at = min(own, max(authority.not_valid_after_utc for authority in authorities))
        self._bundle = bundle

    def current(self) -> Bundle:
        """Returns the same object until the files change. Files that are halfway through a rotation are ignored."""
        if time.monotonic() - self._checked_at > _RECHECK_S:
            self._checked_at = time.monotonic()
            try:
                if (bundle := self._read()) != self._bundle:
                    self._use(bundle)
                self._complaint = ""
            except (OSError, ValueError) as failure:
                if str(failure) != self._complaint:
                    log.warning("The earlier certificate stays in use: %s.", failure)
                self._complaint = str(failure)
        return self._bundle

    def server_credentials(self) -> grpc.ServerCredentials:
        served = self.current()

        def if_rotated() -> grpc.ServerCertificateConfiguration | None:  # gRPC asks before each handshake
            nonlocal served
            earlier, served = served, self.current()
            return None if served is earlier else served.for_server()

        return grpc.dynamic_ssl_server_credentials(
            served.for_server(),
            if_rotated,  # type: ignore[arg-type]
            require_client_authentication=True,
        )

    def admits(self, names: Iterable[bytes]) -> bool:
        return not self._callers.isdisjoint(names)

    async def report_expiry(self) -> None:
        self.current()
        metrics.CERTIFICATE_EXPIRY.set(self._expires_at.timestamp(), self._service)
