"""Speech recognition, and other transcription."""

from jaeda.text._speech import aligning, metrics
from jaeda.text._speech.aligning import *
from jaeda.text._speech.metrics import *

__all__: list[str] = []
__all__ += metrics.__all__
__all__ += aligning.__all__
