"""Ties the tasks, inference and saved state together into `evaluate`, `compare` and `Evaluator`."""
