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
    max_title_chars: PositiveInt = 300  # the longest title
    max_body_bytes: PositiveInt = 256 * 1024  # the longest text of a memory
    max_tags: NonNegativeInt = 20  # the most tags on one memory
    max_tag_chars: PositiveInt = 64  # the longest tag
    max_anchors: NonNegativeInt = 20  # the most anchors on one memory
    max_anchor_chars: PositiveInt = 1000  # the longest anchor, with its quote
    max_note_chars: PositiveInt = 2000  # the longest source, reason, note or description
    max_query_chars: PositiveInt = 2000  # the longest search query
    max_hits: PositiveInt = 50  # the most hits in one search
    max_list_rows: PositiveInt = 200  # the most rows in one page of a list
    max_request_bytes: PositiveInt = 2 * 1024 * 1024  # the largest request
    max_reply_chars: int = Field(default=30_000, ge=4000)  # the longest reply that an agent gets


class CacheSettings(Settings):
    # The folder for PostgreSQL's programs, and for files that are built from the models and the scanner's rules.
    cache_dir: Path = platformdirs.user_cache_path("cairn")


class DatabaseSettings(Settings):
    database_url: SecretStr  # The service's own login. It is optional for `cairn up` and `cairn admin`.
    database_connections: PositiveInt = 6  # the most connections that one replica opens


class PublicUrls(Settings):
    public_url: BaseUrl = "http://127.0.0.1:7700"  # where agents reach the gateway, and OAuth's issuer
    portal_url: BaseUrl = "http://localhost:7701"  # where people reach the portal


class Peers(Settings):
    # host:port, where the name may resolve to many replicas. Or several, with commas, each looked up once as IPv4.
    identity_address: str = "127.0.0.1:7710"
    memory_address: str = "127.0.0.1:7711"  # like CAIRN_IDENTITY_ADDRESS
    search_address: str = "127.0.0.1:7712"  # like CAIRN_IDENTITY_ADDRESS
    embedder_address: str = "127.0.0.1:7713"  # like CAIRN_IDENTITY_ADDRESS
