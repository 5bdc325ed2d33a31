"""CSV and its kin. Whatever is guessed about such a file is guessed in this folder."""
