"""What a model gains and what it harms, and the verdict on it. Nothing here imports torch."""

from sonoflow.model.evaluation.folder import evaluate_folder

__all__ = ["evaluate_folder"]
