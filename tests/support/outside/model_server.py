"""A stand-in for Ollama and for OpenAI's embeddings API with Azure's and Gemini's ways, on loopback."""

import asyncio
import re
import zlib
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

import numpy as np
from starlette.responses import JSONResponse
from starlette.routing import Route, Router

from cairn_runtime.web import bind, serving_http

API_KEY = "stand-in-key"


@dataclass
class ModelServer:
    """Its vectors are bags of words. Texts that share none have the cosine `background`."""

    dimensions: int = 768
    background: float = 0
    max_tokens: int = 2048
    is_down: bool = False
    is_gemini: bool = False
    poison: str = ""
    holds: str = ""  # texts with this wait for `answering`
    answering: asyncio.Event = field(default_factory=asyncio.Event)
    texts: list = field(default_factory=list)  # all that it embedded
    models: set = field(default_factory=set)
    url: str = ""

    def vector(self, text):
        words = np.zeros(self.dimensions)
        for word in re.findall(r"\w{4,}", re.sub(r"^search_\w+: ", "", text.lower())) or [text]:
            words[1 + zlib.crc32(word.encode()) % (self.dimensions - 1)] += 1
        words *= (1 - self.background) ** 0.5 / np.linalg.norm(words)
        words[0] = self.background**0.5
        return words.tolist()

    async def embed(self, request):
        body, is_ollama = await request.json(), request.url.path == "/api/embed"
        texts = [body["input"]] if isinstance(body["input"], str) else body["input"]
        if any(self.holds in text for text in texts):
            await self.answering.wait()

        def error(status, message):
            return JSONResponse({"error": message if is_ollama else {"message": message}}, status)

        if self.is_down:
            return error(503, "busy")
        if deployment := request.path_params.get("deployment"):
            if not request.query_params.get("api-version"):
                return error(404, "Resource not found")
            if request.headers.get("api-key") != API_KEY:
                return error(401, "bad key")
        elif not is_ollama and request.headers.get("authorization") != f"Bearer {API_KEY}":
            return error(400, "Please pass a valid API key") if self.is_gemini else error(401, "bad key")
        if self.poison and any(self.poison in text for text in texts):
            return error(500, f"cannot embed {texts}")
        if any(len(re.findall(r"\d|[^\W\d]+|\S", text)) > self.max_tokens or not text for text in texts):
            if not is_ollama or body.get("truncate") is False:
                return error(400, "input too long")
            texts = [text[: self.max_tokens] for text in texts]
        self.texts += texts
        self.models.add(deployment or body["model"])
        vectors = list(map(self.vector, texts))
        if is_ollama:
            return JSONResponse({"embeddings": vectors})
        items = [{"index": i, "embedding": v} for i, v in enumerate(vectors)]
        if self.is_gemini:
            del items[0]["index"]
        return JSONResponse({"data": items[::-1], "usage": {}})


@asynccontextmanager
async def model_server(**behaviour):
    server = ModelServer(**behaviour)
    server.answering.set()
    paths = ("/api/embed", "/v1/embeddings", "/openai/deployments/{deployment}/embeddings")
    routes = [Route(path, server.embed, methods=["POST"]) for path in paths]
    async with serving_http(Router(routes), bind("127.0.0.1:0")) as address:
        server.url = f"http://{address}"
        try:
            yield server
        finally:
            server.answering.set()
