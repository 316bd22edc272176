"""Authenticators: Chromium's virtual one, and one in Python, which can also misbehave."""

import json
import re
import secrets
from dataclasses import dataclass, field
from hashlib import sha256
from html import unescape

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from webauthn.helpers import bytes_to_base64url as encoded
from webauthn.helpers import encode_cbor

_PRESENT, _VERIFIED, _HAS_KEY = 0x01, 0x04, 0x40


def by_name(url):
    """Passkeys cannot work at an IP address, which is where separate services and earlier releases are."""
    return url.replace("//127.0.0.1:", "//localhost:")


class VirtualDevice:
    def __init__(self, devtools, device_id):
        self._devtools, self._device = devtools, {"authenticatorId": device_id}

    @classmethod
    async def plugged_into(cls, page):
        devtools = await page.context.new_cdp_session(page)
        await devtools.send("WebAuthn.enable")
        abilities = dict.fromkeys(("hasResidentKey", "hasUserVerification", "isUserVerified"), True)
        options = {"protocol": "ctap2", "transport": "internal", **abilities}
        added = await devtools.send("WebAuthn.addVirtualAuthenticator", {"options": options})
        return cls(devtools, added["authenticatorId"])

    async def verifies(self, is_verified):
        await self._devtools.send("WebAuthn.setUserVerified", self._device | {"isUserVerified": is_verified})

    async def signatures(self):
        (key,) = (await self._devtools.send("WebAuthn.getCredentials", self._device))["credentials"]
        return key["signCount"]


@dataclass
class Step:
    """A page that asks for a passkey."""

    action: str
    fields: dict
    answer_field: str
    options: dict

    @classmethod
    def on(cls, page):
        main = page.text.partition("<main")[2]
        asked = re.search(r'name="(\w+)" data-ceremony="\w+" data-options="([^"]+)"', main)
        assert asked, main
        fields = {}
        for name, value in re.findall(r'type="hidden" name="([^"]+)" value="([^"]*)"', main):
            fields.setdefault(unescape(name), []).append(unescape(value))
        return cls(unescape(re.search(r'action="([^"]+)"', main)[1]), fields, asked[1], json.loads(unescape(asked[2])))

    async def send(self, person, answer):
        return await person.http.post(self.action, data=self.fields | {self.answer_field: answer})


@dataclass
class Key:
    origin: str
    id: bytes = field(default_factory=lambda: secrets.token_bytes(16))
    private: Ed25519PrivateKey = field(default_factory=Ed25519PrivateKey.generate)
    count: int = 0
    verifies: bool = True

    def answer(self, options):
        is_new, self.count = "user" in options, self.count + 1
        said = {"type": f"webauthn.{'create' if is_new else 'get'}", "challenge": options["challenge"]}
        client = json.dumps(said | {"origin": self.origin}).encode()
        flags = _PRESENT | _VERIFIED * self.verifies | _HAS_KEY * is_new
        data = sha256(b"localhost").digest() + bytes([flags]) + self.count.to_bytes(4)
        if is_new:
            public = encode_cbor({1: 1, 3: -8, -1: 6, -2: self.private.public_key().public_bytes_raw()})
            data += bytes(16) + len(self.id).to_bytes(2) + self.id + public
            parts = {"attestationObject": encode_cbor({"fmt": "none", "attStmt": {}, "authData": data})}
        else:
            parts = {"authenticatorData": data, "signature": self.private.sign(data + sha256(client).digest())}
        response = {name: encoded(part) for name, part in (parts | {"clientDataJSON": client}).items()}
        return json.dumps(
            {"id": encoded(self.id), "rawId": encoded(self.id), "type": "public-key", "response": response}
        )

    async def touch(self, person, page):
        """Answers the page's request, and returns the page that follows."""
        step = Step.on(page)
        return await step.send(person, self.answer(step.options))


async def browser_by_name(org, name):
    person = org.instance.person()
    person.http.base_url = by_name(org.instance.portal_url)
    return await person.sign_in(by_name(await org.link(name)))


async def add_key(person):
    """Returns the key, and the page that follows."""
    key = Key(str(person.http.base_url).rstrip("/"))
    return key, await key.touch(person, await person.post("/passkeys/new", name="laptop"))
