"""The settings of alerts."""

from pydantic import BaseModel


class AlertSettings(BaseModel):
    pass
