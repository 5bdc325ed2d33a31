from importlib.util import find_spec

import pytest

needs_ja = pytest.mark.skipif(not find_spec("MeCab"), reason="mecab-python3 does not build on Python 3.15")
