from jaeda.vision._image import _differences, _similarity
from jaeda.vision._image._differences import *
from jaeda.vision._image._similarity import *

__all__: list[str] = []
__all__ += _differences.__all__
__all__ += _similarity.__all__
