"""Intervals and paired tests, written once over weights."""
