"""The settings of the views and the dashboard."""

from pydantic import BaseModel


class AnswerSettings(BaseModel):
    pass
