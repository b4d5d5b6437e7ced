"""The settings of Kafka and the worker."""

from pydantic import BaseModel


class StreamSettings(BaseModel):
    pass
