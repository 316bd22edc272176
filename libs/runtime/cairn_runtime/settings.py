"""Settings that several services share. Each is the variable CAIRN_<NAME>."""

from pathlib import Path
from typing import Annotated

import platformdirs
from pydantic import AfterValidator, Field, NonNegativeInt, PositiveInt, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict


def _base_url(url: str) -> str:
    if not url.startswith(("http://", "https://")):
        raise ValueError("it must start with http:// or https://")
    return url.rstrip("/")


BaseUrl = Annotated[str, AfterValidator(_base_url)]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="CAIRN_", env_ignore_empty=True, hide_input_in_errors=True)


class Limits(Settings):
    max_title_chars: PositiveInt = 300
    max_body_bytes: PositiveInt = 256 * 1024
    max_tags: NonNegativeInt = 20
    max_tag_chars: PositiveInt = 64
    max_anchors: NonNegativeInt = 20
    max_anchor_chars: PositiveInt = 1000
    max_note_chars: PositiveInt = 2000  # for a source, a reason, a note or a description
    max_query_chars: PositiveInt = 2000
    max_hits: PositiveInt = 50
    max_list_rows: PositiveInt = 200
    max_request_bytes: PositiveInt = 2 * 1024 * 1024
    max_reply_chars: int = Field(default=30_000, ge=4000)


class CacheSettings(Settings):
    # Holds PostgreSQL's programs and what is built from models and secret rules.
    cache_dir: Path = platformdirs.user_cache_path("cairn")


class DatabaseSettings(Settings):
    database_url: SecretStr  # the service's own login; optional for `cairn up` and `cairn admin`
    database_connections: PositiveInt = 6  # the most that one replica holds


class PublicUrls(Settings):
    public_url: BaseUrl = "http://127.0.0.1:7700"  # where agents reach the gateway, and OAuth's issuer
    portal_url: BaseUrl = "http://localhost:7701"  # where people reach the portal


class Peers(Settings):
    # host:port, where one name may stand for many replicas; or an IPv4 list with commas, looked up once.
    identity_address: str = "127.0.0.1:7710"
    memory_address: str = "127.0.0.1:7711"  # like CAIRN_IDENTITY_ADDRESS
    search_address: str = "127.0.0.1:7712"  # like CAIRN_IDENTITY_ADDRESS
    embedder_address: str = "127.0.0.1:7713"  # like CAIRN_IDENTITY_ADDRESS
