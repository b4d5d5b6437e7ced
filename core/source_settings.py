"""The settings of the platforms."""

from pydantic import BaseModel


class SourceSettings(BaseModel):
    pass
