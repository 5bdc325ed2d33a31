"""Named entities and other tagged spans."""

from jaeda.text._entities import _metrics
from jaeda.text._entities._metrics import *

__all__: list[str] = []
__all__ += _metrics.__all__
