"""Makes the services' certificates inside a cluster, so that the chart renders the same manifests every time."""

import base64
import os
import ssl
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime, timedelta
from pathlib import Path

import httpx2
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from cairn_core.errors import SetupError
from cairn_runtime.tls import certificate_name

Files = dict[str, str]  # a Secret's data, in base64

_LIFETIME = timedelta(days=3650)
_RENEWED_BEFORE = timedelta(days=365)
# No manifest lists these Secrets, though earlier charts did. Helm and Argo CD must leave them alone.
_ANNOTATIONS = {
    "helm.sh/resource-policy": "keep",
    "argocd.argoproj.io/sync-options": "Prune=false",
    "argocd.argoproj.io/compare-options": "IgnoreExtraneous",
}


def issue(services: Iterable[str]) -> dict[str, Files]:
    """Issues the certificates under a new authority, whose key is then thrown away."""
    authority_key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)

    def signed(name: str, key: ec.EllipticCurvePrivateKey, *more: x509.ExtensionType) -> bytes:
        issuer, subject = (x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, n)]) for n in ("cairn-authority", name))
        builder = x509.CertificateBuilder(
            issuer, subject, key.public_key(), x509.random_serial_number(), now - timedelta(hours=1), now + _LIFETIME
        ).add_extension(x509.BasicConstraints(ca=key is authority_key, path_length=None), critical=True)
        for extension in more:
            builder = builder.add_extension(extension, critical=False)
        return builder.sign(authority_key, hashes.SHA256()).public_bytes(Encoding.PEM)

    authority, issued = signed("cairn-authority", authority_key), {}
    usages = x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH, ExtendedKeyUsageOID.CLIENT_AUTH])
    for service in services:
        name, key = certificate_name(service), ec.generate_private_key(ec.SECP256R1())
        files = {
            "ca.crt": authority,
            "tls.crt": signed(name, key, x509.SubjectAlternativeName([x509.DNSName(name)]), usages),
            "tls.key": key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()),
        }
        issued[service] = {file: base64.b64encode(content).decode() for file, content in files.items()}
    return issued


def _can_stay(held: Iterable[Files]) -> bool:
    """Whether the existing certificates can be kept.

    An interrupted run leaves some missing, or under another authority.
    """
    try:
        (authority,) = {files["ca.crt"] for files in held}
        expires_at = x509.load_pem_x509_certificate(base64.b64decode(authority)).not_valid_after_utc
    except (KeyError, ValueError):
        return False
    return expires_at > datetime.now(UTC) + _RENEWED_BEFORE


def _kubernetes(account: Path) -> httpx2.Client:
    host, port = os.environ["KUBERNETES_SERVICE_HOST"], int(os.environ["KUBERNETES_SERVICE_PORT"])
    trust = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # Python's stricter default refuses some clusters' authorities
    trust.load_verify_locations(account / "ca.crt")
    path = f"/api/v1/namespaces/{(account / 'namespace').read_text().strip()}/secrets/"
    return httpx2.Client(
        base_url=httpx2.URL(scheme="https", host=host, port=port, path=path),
        headers={"Authorization": f"Bearer {(account / 'token').read_text().strip()}"},
        verify=trust,
        trust_env=False,
        timeout=20,
    )


def _read(api: httpx2.Client, name: str) -> Files:
    reply = api.get(name)
    return {} if reply.status_code == 404 else dict(reply.raise_for_status().json().get("data", {}))


def _apply(api: httpx2.Client, name: str, labels: Mapping[str, str], files: Files) -> None:
    """Writes a Secret by server-side apply.

    Unlike a POST, that names the Secret, so the Role can be limited to these names.
    """
    metadata = {"name": name, "labels": dict(labels), "annotations": _ANNOTATIONS}
    api.patch(
        name,
        params={"fieldManager": "cairn", "force": "true"},
        headers={"Content-Type": "application/apply-patch+yaml"},
        json={"apiVersion": "v1", "kind": "Secret", "type": "kubernetes.io/tls", "metadata": metadata, "data": files},
    ).raise_for_status()


def ensure(secret_names: Mapping[str, str], labels: Mapping[str, str], account: Path) -> bool:
    """`secret_names` maps each service to its Secret. Returns whether the certificates are new."""
    try:
        with _kubernetes(account) as api:
            held = {service: _read(api, name) for service, name in secret_names.items()}
            is_new = not _can_stay(held.values())
            for service, files in (issue(secret_names) if is_new else held).items():
                _apply(api, secret_names[service], labels, files)
            return is_new
    except httpx2.HTTPStatusError as refusal:
        status, path = refusal.response.status_code, refusal.request.url.path
        raise SetupError(f"Kubernetes answered {status} for {path}: check the Role of this Job.") from None
    except httpx2.TransportError as failure:
        raise SetupError(f"Cannot reach Kubernetes ({failure!r}): check networkPolicy.apiServer.") from None
    except (KeyError, OSError):
        raise SetupError("This command runs in the chart's Job, with a service account's token.") from None
