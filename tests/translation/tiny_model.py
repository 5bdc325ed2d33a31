"""A BERT with seeded weights that knows the words of `tests.texts.words`, so that no download is needed."""

import shutil
import tempfile
from pathlib import Path

import pytest

TINY_MODEL = Path(__file__).resolve().parents[2] / "build" / "tiny-bert"


def save_tiny_model():
    """In float64, where scores do not move with the batch that a text is in."""
    transformers = pytest.importorskip("transformers", reason="bertscore needs the models extra")
    if TINY_MODEL.exists():
        return
    import torch

    TINY_MODEL.parent.mkdir(exist_ok=True)
    draft = Path(tempfile.mkdtemp(dir=TINY_MODEL.parent))
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "w", *(f"##{digit}" for digit in range(10))]
    vocabulary = {token: index for index, token in enumerate(tokens)}
    transformers.BertTokenizer(vocabulary, model_max_length=64).save_pretrained(draft)
    sizes = {"hidden_size": 16, "intermediate_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
    with torch.random.fork_rng():
        torch.manual_seed(0)
        config = transformers.BertConfig(vocab_size=len(tokens), max_position_embeddings=64, **sizes)
        transformers.BertModel(config).double().save_pretrained(draft)
    try:
        draft.rename(TINY_MODEL)
    except OSError:  # Another test process was first.
        shutil.rmtree(draft)
