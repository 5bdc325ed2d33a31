"""The task `speech`."""

from jaeda.core.task import Task
from jaeda.text._keywords import format_keyword, key_keywords
from jaeda.text._speech.details import details
from jaeda.text._speech.intake import FORMATS, intake

TASK = Task(
    "speech",
    summary="Speech recognition and other transcription: word and character errors, as in jiwer or sclite.",
    unit="utterance",
    files="An utterance a line; or Kaldi text, TRN or JSON Lines, which pair by id.",
    intake=intake,
    default_metrics=("wer", "cer"),
    keywords=(format_keyword(*FORMATS), *key_keywords()),
    details=details,
)
