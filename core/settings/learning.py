"""The settings of labelling, retraining, the gate and rollout."""

from pydantic import BaseModel, Field


class LearningSettings(BaseModel):
    blind_labels: int = Field(default=3, ge=2)
    """How many people label a comment in the first of two rounds."""
    retrain_min_new: int = Field(default=50, ge=0)
    retrain_steps: int = Field(default=400, ge=1)
    """The most steps of 32 comments, for all networks together."""
    retrain_learning_rate: float = Field(default=7e-4, gt=0, le=1)
    retrain_blend: float = Field(default=0.5, gt=0, le=1)
    """The share of training's change to each weight that is kept. None leaves it to the number of labels."""
    gate_min_labels: int = Field(default=20, ge=10)
    gate_tolerance: float = Field(default=2.0, ge=0, le=100)
    """How many points a task may lose."""
    follow_promotions: bool = True
    rollout_seconds: float = Field(default=10.0, gt=0)
