"""Experiments on a recommender. They refit the user's model, so they are not tasks."""

from jaeda.recommendation._experiments.explained import EXPLAINED as EXPLAINED
from jaeda.recommendation._experiments.model import TrialError
from jaeda.recommendation._experiments.robustness import Robustness, robustness
from jaeda.recommendation._experiments.scalability import Scalability, scalability
from jaeda.recommendation._experiments.stability import Stability, stability
from jaeda.recommendation._experiments.trust import Trust, trust

__all__ = [
    "Robustness",
    "Scalability",
    "Stability",
    "TrialError",
    "Trust",
    "robustness",
    "scalability",
    "stability",
    "trust",
]
