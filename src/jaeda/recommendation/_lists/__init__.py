"""Metrics of recommended lists."""

from jaeda.recommendation._lists import accuracy, discovery, exposure, variety
from jaeda.recommendation._lists.accuracy import *
from jaeda.recommendation._lists.discovery import *
from jaeda.recommendation._lists.exposure import *
from jaeda.recommendation._lists.variety import *

__all__: list[str] = []
__all__ += accuracy.__all__
__all__ += discovery.__all__
__all__ += exposure.__all__
__all__ += variety.__all__
