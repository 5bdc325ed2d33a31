"""Evaluation over shards, on executors and Dask."""
