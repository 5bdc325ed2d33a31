"""Machine translation: BLEU, chrF, TER, METEOR and BERTScore."""

from jaeda.text._translation import bert_score, bleu_score, chrf_score, meteor_score, ter_score
from jaeda.text._translation.bert_score import *
from jaeda.text._translation.bleu_score import *
from jaeda.text._translation.chrf_score import *
from jaeda.text._translation.meteor_score import *
from jaeda.text._translation.ter_score import *

__all__: list[str] = []
__all__ += bleu_score.__all__
__all__ += chrf_score.__all__
__all__ += ter_score.__all__
__all__ += meteor_score.__all__
__all__ += bert_score.__all__
