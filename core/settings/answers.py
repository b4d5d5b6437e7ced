"""The settings of the views and the dashboard."""

from zoneinfo import ZoneInfo

from pydantic import BaseModel, NonNegativeInt, SecretStr, field_validator


class AnswerSettings(BaseModel):
    time_zone: str | None = None
    """The zone of a new database's days and hours; UTC if none is given. `threadtone time-zone` changes it later."""
    dashboard_password: SecretStr | None = None
    dashboard_hosts: list[str] = []
    """The names under which browsers reach the dashboard, besides its address."""
    dashboard_upload_mb: NonNegativeInt = 200
    """The largest file that the dashboard imports. With 0 it takes none."""

    @field_validator("time_zone")
    @classmethod
    def _known_zone(cls, name: str | None) -> str | None:
        try:
            return name and ZoneInfo(name).key
        except (KeyError, ValueError, OSError):
            raise ValueError("is not a time zone; write one such as Europe/Berlin or Asia/Shanghai") from None
