"""What a comparison gives."""

from jaeda.results.result import Comparison as Comparison
from jaeda.results.result import Difference as Difference
