"""Under the real Trainer, with small untrained models."""

import numpy as np
import pytest
import torch
import transformers
from seqeval.metrics import f1_score
from sklearn.metrics import accuracy_score, roc_auc_score

from jaeda.integrations import compute_metrics

pytestmark = pytest.mark.filterwarnings("ignore")
in_batches = pytest.mark.parametrize("in_batches", [False, True])
TOKENS = torch.randint(30, (21, 8), generator=torch.Generator().manual_seed(0))
BERT = {
    "vocab_size": 30,
    "hidden_size": 8,
    "num_hidden_layers": 1,
    "num_attention_heads": 1,
    "intermediate_size": 8,
}


def evaluated(model, labels, compute, in_batches, folder):
    arguments = transformers.TrainingArguments(
        folder, per_device_eval_batch_size=4, batch_eval_metrics=in_batches, report_to=[], use_cpu=True
    )
    trainer = transformers.Trainer(model, arguments, compute_metrics=compute)
    rows = [{"input_ids": ids, "labels": label} for ids, label in zip(TOKENS, labels, strict=True)]
    trainer.evaluate(rows[:5])  # Nothing of this run may reach the next.
    return trainer.evaluate(rows)


def padded(labels):
    return labels.masked_fill(torch.arange(8) >= 3 + torch.arange(21)[:, None] % 6, -100)


@in_batches
def test_sequence_classification(in_batches, tmp_path):
    torch.manual_seed(0)
    model = transformers.BertForSequenceClassification(
        transformers.BertConfig(**BERT, initializer_range=1.0)
    ).eval()
    labels, logits = TOKENS[:, 0] % 2, model(TOKENS).logits.detach().double()
    scores = evaluated(
        model, labels, compute_metrics("classification", ["accuracy", "roc_auc"]), in_batches, tmp_path
    )
    assert scores["eval_accuracy"] == pytest.approx(accuracy_score(labels, logits.argmax(-1)))
    assert scores["eval_roc_auc"] == pytest.approx(roc_auc_score(labels, logits.softmax(-1)[:, 1]))


@in_batches
def test_token_classification_skips_padding(in_batches, tmp_path):
    torch.manual_seed(0)
    names = np.array(["O", "B-PER", "I-PER"])
    model = transformers.BertForTokenClassification(transformers.BertConfig(**BERT, num_labels=3)).eval()
    labels, chosen = padded(TOKENS % 3), model(TOKENS).logits.argmax(-1)
    tags = [
        [names[row[kept]].tolist() for row, kept in zip(side, labels >= 0, strict=True)]
        for side in (labels, chosen)
    ]
    compute = compute_metrics("entities", ["f1"], label_names=names.tolist())
    assert evaluated(model, labels, compute, in_batches, tmp_path)["eval_f1"] == pytest.approx(
        f1_score(*tags)
    )
    accuracy = evaluated(model, labels, compute_metrics("classification", ["accuracy"]), in_batches, tmp_path)
    assert accuracy["eval_accuracy"] == pytest.approx((labels == chosen)[labels >= 0].double().mean().item())


@in_batches
def test_a_causal_model_agrees_with_its_own_loss(in_batches, tmp_path):
    torch.manual_seed(0)
    config = transformers.GPT2Config(vocab_size=30, n_embd=8, n_layer=1, n_head=1, initializer_range=0.5)
    model, labels = transformers.GPT2LMHeadModel(config).eval(), padded(TOKENS)
    scores = evaluated(model, labels, compute_metrics("language-model", ["perplexity"]), in_batches, tmp_path)
    assert scores["eval_perplexity"] == pytest.approx(
        model(TOKENS, labels=labels).loss.exp().item(), rel=1e-5
    )


def test_generated_tokens_are_decoded():
    compute = compute_metrics("speech", ["wer"], decode=lambda ids: " ".join(map(str, ids)))
    prediction = transformers.EvalPrediction(
        np.array([[1, 2, -100], [4, 9, 6]]), np.array([[1, 2], [4, -100]])
    )
    assert compute(prediction) == {"wer": pytest.approx(2 / 3)}


def test_multilabel_logits_go_through_a_sigmoid():
    prediction = transformers.EvalPrediction(
        np.array([[0.1, -3.0], [-0.1, 4.0]]), np.array([[1.0, 0.0], [1.0, 1.0]])
    )
    assert compute_metrics("classification", ["recall(average=micro)"])(prediction) == {
        "recall_average_micro": 2 / 3
    }


def test_multilabel_decisions_stay_rows():
    labels, decisions = np.array([[1.0, 0.0], [0.0, 1.0]]), np.array([[1, 0], [1, 1]])
    computed = compute_metrics("classification", ["accuracy"])((decisions, labels))
    assert computed == {"accuracy": accuracy_score(labels, decisions)}
