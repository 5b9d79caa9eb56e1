from ces.explainers.diagnosis.importance import score_steps

__all__ = ["score_steps"]
