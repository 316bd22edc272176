"""The embedder's settings."""

from pathlib import Path
from typing import Literal

from pydantic import Field, PositiveFloat, SecretStr

from cairn_embedder import policy
from cairn_runtime.settings import BaseUrl, CacheSettings, DatabaseSettings


class ModelSettings(CacheSettings):
    embedder: Literal["local", "ollama", "openai", "none"] = "local"
    # For `local`, a hub name with or without `@COMMIT`, a folder or `multilingual`; blank keeps the one in use.
    embedder_model: str = ""
    # From the model's 1_Pooling/config.json when unset, or else the mean; a change embeds all again.
    embedder_pooling: Literal["mean", "cls", "max", "lasttoken"] | None = None
    embedder_query_prefix: str | None = None  # the nomic and e5 families get their own when unset
    embedder_document_prefix: str | None = None  # the nomic and e5 families get their own when unset
    embedder_chunk_tokens: int = Field(default=256, ge=32)
    # The least cosine of a hit; measured from the model when unset.
    embedder_floor: float | None = Field(default=None, ge=-1, le=1)
    reranker_model: str = "cross-encoder/ms-marco-MiniLM-L6-v2"  # for `precise` searches
    ollama_url: BaseUrl = "http://127.0.0.1:11434"
    openai_url: BaseUrl = "https://api.openai.com/v1"  # for Azure, the deployment's URL with its ?api-version=
    openai_api_key: SecretStr = SecretStr("")

    @property
    def spec(self) -> policy.ModelSpec | None:
        """As far as the settings say. The stored model and the model's files may say more."""
        if self.embedder == "none":
            return None
        return self.spec_of(self.embedder_model or policy.DEFAULT_MODELS[self.embedder])

    def spec_of(self, name: str) -> policy.ModelSpec:
        is_local, revision = self.embedder == "local", ""
        if is_local and not Path(name).is_dir():
            name, _, revision = name.partition("@")
            name = policy.SHORT_NAMES.get(name, name)
        for_query, for_document = policy.usual_prefixes(name)
        return policy.ModelSpec(
            self.embedder,
            name,
            for_query if self.embedder_query_prefix is None else self.embedder_query_prefix,
            for_document if self.embedder_document_prefix is None else self.embedder_document_prefix,
            self.embedder_chunk_tokens,
            self.embedder_pooling or "mean" if is_local else "mean",
            revision,
        )


class Settings(ModelSettings, DatabaseSettings):
    listen: str = "127.0.0.1:7713"
    sweep_s: PositiveFloat = 5.0
