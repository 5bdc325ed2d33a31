"""The ranking metrics of search, with users for queries and items for documents."""

from jaeda import retrieval
from jaeda.recommendation._lists.task import TASK

__all__ = ["bpref", "f1", "fall_out", "hit_rate", "map", "mrr", "ndcg", "precision", "r_precision", "recall"]

precision = TASK.adopt(retrieval.precision, __name__)
recall = TASK.adopt(retrieval.recall, __name__)
f1 = TASK.adopt(retrieval.f1, __name__)
fall_out = TASK.adopt(retrieval.fall_out, __name__)
mrr = TASK.adopt(retrieval.mrr, __name__)
ndcg = TASK.adopt(retrieval.ndcg, __name__)
map = TASK.adopt(retrieval.map, __name__)
hit_rate = TASK.adopt(retrieval.hit_rate, __name__)
r_precision = TASK.adopt(retrieval.r_precision, __name__)
bpref = TASK.adopt(retrieval.bpref, __name__)
