"""How the service is set up. Each setting is also read from a VALUER_* variable."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PositiveInt,
    SecretStr,
    ValidationError,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from valuer.base import limits
from valuer.errors import InputError

DEFAULT_LOG = "sqlite:///valuer.db"


def _split(value: object) -> object:
    if not isinstance(value, str):
        return value
    return [part.strip() for part in value.split(",") if part.strip()]


def _rooted(path: str) -> str:
    return f"/{path.strip('/')}".rstrip("/")


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="VALUER_", env_ignore_empty=True, frozen=True)

    models: Path = Path("models")
    host: str = "127.0.0.1"
    port: Annotated[int, Field(ge=0, le=65535)] = 8000
    workers: PositiveInt = 1
    root_path: Annotated[str, AfterValidator(_rooted)] = ""
    access_log: bool = False
    api_keys: Annotated[tuple[SecretStr, ...], NoDecode, BeforeValidator(_split)] = ()
    cors_origins: Annotated[tuple[str, ...], NoDecode, BeforeValidator(_split)] = ()

    log: bool = False
    log_url: SecretStr | None = None
    admin_keys: Annotated[tuple[SecretStr, ...], NoDecode, BeforeValidator(_split)] = ()
    map_tiles: Annotated[str, Field(pattern=r"^(https?://[\w{}.:-]+/[^\s;,'\"]*)?$")] = ""
    map_attribution: str = ""

    max_json_bytes: PositiveInt = limits.JSON_BYTES
    max_json_rows: PositiveInt = limits.JSON_ROWS
    max_detailed_rows: PositiveInt = limits.DETAILED_ROWS
    max_table_bytes: PositiveInt = limits.TABLE_BYTES
    max_table_rows: PositiveInt = limits.TABLE_ROWS
    max_unpacked_bytes: PositiveInt = limits.UNPACKED_BYTES
    max_upload_memory: PositiveInt = limits.UPLOAD_MEMORY
    max_logged_bytes: PositiveInt = 8 << 20  # Of one request, beyond 128 times its body.
    max_queued: PositiveInt = 8  # Large requests in one worker, the running one included.
    max_old_version_bytes: PositiveInt = 512 << 20  # Of inactive versions held in one worker.
    stall_seconds: PositiveInt = 20  # A body that sends nothing for so long gets a 408.
    shutdown_seconds: PositiveInt = 55  # How long SIGTERM waits for the requests in flight.

    @property
    def database(self) -> str | None:
        """The URL of the valuation log, or None if it is off."""
        return (
            self.log_url.get_secret_value() if self.log_url else DEFAULT_LOG if self.log else None
        )


def read_settings(**given: Any) -> Settings:
    """What is given, unless it is None, overrides the environment."""
    try:
        return Settings(**{name: value for name, value in given.items() if value is not None})
    except ValidationError as error:
        faults = (f"VALUER_{str(e['loc'][0]).upper()}: {e['msg']}." for e in error.errors())
        raise InputError(" ".join(faults)) from None
