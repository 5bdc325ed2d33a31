from jaeda.vision._image import differences, similarity
from jaeda.vision._image.differences import *
from jaeda.vision._image.similarity import *

__all__: list[str] = []
__all__ += differences.__all__
__all__ += similarity.__all__
