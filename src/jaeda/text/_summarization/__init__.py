"""Summaries: every kind of ROUGE."""

from jaeda.text._summarization import _rouge
from jaeda.text._summarization._rouge import *

__all__: list[str] = []
__all__ += _rouge.__all__
