"""What is shown of an outcome. The terminal, the exports and the report all draw a page."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from jaeda.core.details import Detail, Forest, Table


@dataclass(frozen=True)
class Page:
    title: str
    tables: Sequence[Table]
    """The answer, with the main table first. Every format shows these."""

    details: Callable[[], Mapping[str, Detail | Forest]] = dict
    """Further tables and pictures by name, made only if they are shown."""

    subtitle: str = ""
    findings: Sequence[str] = ()
    """Sentences that lead the report."""

    notes: Sequence[str] = ()
    warnings: Sequence[str] = ()
    signatures: Mapping[str, str] = field(default_factory=dict)
