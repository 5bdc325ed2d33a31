"""Summaries: every kind of ROUGE."""

from jaeda.text._summarization import rouge_scores
from jaeda.text._summarization.rouge_scores import *

__all__: list[str] = []
__all__ += rouge_scores.__all__
