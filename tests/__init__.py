# Some installed packages ship a top-level `tests` of their own, which would hide a folder without this file.
