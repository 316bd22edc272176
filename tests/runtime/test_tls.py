"""What is read from a CAIRN_TLS_DIR."""

import base64
from datetime import UTC, datetime, timedelta

from cairn_runtime.tls import Certificates
from cairn_server import certificates


def test_the_reported_expiry_is_the_authoritys_if_that_comes_first(tmp_path, monkeypatch):
    lasting = certificates.issue(["search"])["search"]
    monkeypatch.setattr(certificates, "_LIFETIME", timedelta(days=2, hours=1))
    ending = certificates.issue(["search"])["search"]

    def days_left(*authorities):
        for name in ("tls.crt", "tls.key"):
            (tmp_path / name).write_bytes(base64.b64decode(lasting[name]))
        (tmp_path / "ca.crt").write_bytes(b"".join(base64.b64decode(each["ca.crt"]) for each in authorities))
        return (Certificates(tmp_path, "search")._expires_at - datetime.now(UTC)).days

    assert (days_left(ending), days_left(ending, lasting)) == (2, 3649)
