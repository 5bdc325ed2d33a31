"""Metrics of classifiers: binary, multiclass and multilabel."""

__all__: list[str] = []
