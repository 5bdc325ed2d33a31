"""Evaluation metrics for machine learning: exact, fast, and with error bars."""
