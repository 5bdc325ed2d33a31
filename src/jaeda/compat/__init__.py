"""Stand-ins for other tools: a script switches by changing its import."""
