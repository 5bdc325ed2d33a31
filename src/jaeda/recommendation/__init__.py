"""Metrics of recommended lists and predicted ratings, and experiments on a recommender."""

from typing import TYPE_CHECKING

from jaeda.core.lazy import export_on_first_use

if TYPE_CHECKING:
    from jaeda.recommendation import _experiments, _lists, _ratings
    from jaeda.recommendation._experiments import *
    from jaeda.recommendation._lists import *
    from jaeda.recommendation._ratings import *

    __all__: list[str] = []
    __all__ += _experiments.__all__
    __all__ += _lists.__all__
    __all__ += _ratings.__all__
else:

    def _tasks():
        from jaeda.recommendation import _experiments, _lists, _ratings

        return _experiments, _lists, _ratings

    export_on_first_use(globals(), _tasks)
