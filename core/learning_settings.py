"""The settings of retraining."""

from pydantic import BaseModel


class LearningSettings(BaseModel):
    pass
