"""The comparer's settings."""

from typing import Literal

from pydantic import PositiveFloat

from cairn_runtime.broker_settings import BrokerSettings
from cairn_runtime.settings import CacheSettings, DatabaseSettings


class ModelSettings(CacheSettings):
    comparer: Literal["local", "none"] = "local"  # it also needs an embedding model
    comparer_model: str = "cross-encoder/nli-deberta-v3-xsmall"  # a DeBERTa-v3, by hub name or folder


class Settings(ModelSettings, DatabaseSettings, BrokerSettings):
    listen: str = "127.0.0.1:7715"
    sweep_s: PositiveFloat = 5.0
