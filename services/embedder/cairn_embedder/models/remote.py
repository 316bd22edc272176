"""Ollama, and any server with OpenAI's embeddings API."""

import logging
from collections.abc import Sequence
from typing import Any

import httpx2
import numpy as np

from cairn_core.errors import Unavailable
from cairn_embedder.models.encoder import TooLong, Vectors

_BATCH = 16
_TIMEOUT_S = 120  # a provider may be loading its model; a query has a shorter deadline of its own
_REFUSALS = (400, 413, 422)
_PROBE = "hello"
_MAX_REASON_CHARS = 300
_OUTAGES = {
    401: "it refused the API key",
    403: "it refused the API key",
    404: "it does not have the model",
    408: "it timed out",
    429: "it is limiting the rate",
    502: "it is down",
    503: "it is busy or down",
    504: "it timed out",
}

log = logging.getLogger(__name__)


class RemoteEncoder:
    def __init__(self, provider: str, model: str, url: str, api_key: str = "") -> None:
        self._provider = provider
        self._model = model
        self._api_key = api_key
        self._last_refusal = ""
        # Azure's address names a deployment and a version of the API, and its key has a header of its own.
        address = httpx2.URL(url)
        login = {"api-key": api_key} if "api-version" in address.params else {"Authorization": f"Bearer {api_key}"}
        base = address.copy_with(query=None, path=address.path.rstrip("/").removesuffix("/embeddings"))
        self._http = httpx2.AsyncClient(
            base_url=base, params=address.params, headers=login if api_key else {}, timeout=_TIMEOUT_S
        )

    def count_tokens(self, text: str) -> int:
        """An estimate. A chunk that the model refuses is split."""
        return len(text.encode()) // 4 + 1

    async def _post(self, texts: Sequence[str]) -> httpx2.Response:
        body: dict[str, Any] = {"model": self._model, "input": texts}
        try:
            if self._provider == "ollama":  # which would otherwise cut a long text silently
                return await self._http.post("api/embed", json=body | {"truncate": False})
            return await self._http.post("embeddings", json=body)
        except httpx2.TransportError as failure:
            raise Unavailable(f"{self._provider} did not answer ({type(failure).__name__})") from None

    def _why_all_is_refused(self, probe: httpx2.Response) -> str:
        """Its own words go to the operator's log, and not to every caller."""
        said = " ".join((probe.text.replace(self._api_key, "…") if self._api_key else probe.text).split())
        if said != self._last_refusal:
            self._last_refusal = said
            log.warning("%s refuses even one word: %s", self._provider, said[:_MAX_REASON_CHARS])
        if "key" in said.lower():
            return _OUTAGES[401]
        return "it refuses the model" if "model" in said.lower() else "it refuses every request; the log says why"

    async def _embed(self, texts: Sequence[str]) -> list[list[float]]:
        # An error's body may quote the text, so only the status is passed on.
        reply = await self._post(texts)
        if reply.status_code in _REFUSALS:  # as is a bad key, model or parameter, which a short text tells apart
            refusal, reply = reply.status_code, await self._post([_PROBE])
            if reply.is_success:
                raise TooLong(f"{self._provider} refused the text ({refusal})")
        status = reply.status_code
        if reason := self._why_all_is_refused(reply) if status in _REFUSALS else _OUTAGES.get(status):
            raise Unavailable(f"{self._provider} cannot run {self._model}: {reason} ({status})")
        if not reply.is_success:
            raise ValueError(f"{self._provider} answered {status}")
        if self._provider == "ollama":
            return list(reply.json()["embeddings"])
        # Gemini leaves out an index of 0. Where all are left out, the order stands.
        return [item["embedding"] for item in sorted(reply.json()["data"], key=lambda item: item.get("index") or 0)]

    async def encode(self, texts: Sequence[str], *, is_urgent: bool) -> Vectors:
        rows = [row for at in range(0, len(texts), _BATCH) for row in await self._embed(texts[at : at + _BATCH])]
        if len(rows) != len(texts):
            raise ValueError(f"{self._provider} sent {len(rows)} vectors for {len(texts)} texts")
        return np.array(rows, dtype=np.float32)

    async def close(self) -> None:
        await self._http.aclose()
