"""Speech recognition, and other transcription."""

from jaeda.text._speech import _alignments, _metrics
from jaeda.text._speech._alignments import *
from jaeda.text._speech._metrics import *

__all__: list[str] = []
__all__ += _metrics.__all__
__all__ += _alignments.__all__
