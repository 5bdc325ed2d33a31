"""Metrics of recommended lists and predicted ratings, and experiments on a recommender."""

from jaeda.recommendation import _experiments, _lists, _ratings
from jaeda.recommendation._experiments import *
from jaeda.recommendation._lists import *
from jaeda.recommendation._ratings import *

__all__: list[str] = []
__all__ += _experiments.__all__
__all__ += _lists.__all__
__all__ += _ratings.__all__
