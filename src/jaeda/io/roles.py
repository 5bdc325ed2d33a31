"""What a task declares of its columns: their roles, their usual names, and the flags that name them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from jaeda.core.inputs import Keyword
from jaeda.io.names import folded
from jaeda.io.sources import Kind
from jaeda.io.table_formats import FILE_KEYWORDS, TABLE_FORMATS, TableFormat

TABLE_KEYWORDS = (
    Keyword(
        "truth_column", "The column of the truth; several are separated by commas.", "text", flag="--truth"
    ),
    Keyword(
        "pred_column",
        "The column of the prediction; several are separated by commas. Repeat the flag to compare systems.",
        "text",
        flag="--pred",
        per_system=True,
    ),
    Keyword(
        "id_column",
        "The columns that name each row and join two files: A, A,B, or A=B if the files name it differently. "
        "none pairs rows by position.",
        "text",
        flag="--id",
    ),
    *FILE_KEYWORDS,
)
SCORE_COLUMNS = Keyword(
    "score_columns",
    "The column of the scores, or one for each class, separated by commas. Repeat it to compare systems.",
    "text",
    flag="--score",
    per_system=True,
)
SAMPLE_WEIGHT = Keyword("sample_weight", "How much each row counts.", "column", every_metric=True)

TRUTH_NAMES = (
    "truth",
    "y_true",
    "true",
    "label",
    "labels",
    "target",
    "actual",
    "gold",
    "observed",
    "y",
    "정답",
)
PRED_NAMES = ("pred", "y_pred", "prediction", "predictions", "predicted", "y_hat", "yhat", "estimate", "예측")


@dataclass(frozen=True)
class Role:
    kind: Kind
    """As `jaeda.io.tables` describes them; or "value" for cells as they are, such as texts and lists."""

    usual: Sequence[str] = ()
    """Names under which the column is found without a flag, if the table has exactly one of them."""

    ranked: bool = False
    """True if the first of several usual names wins. The role then takes one column, never several."""

    optional: bool = False
    """True if the task can do without this side. Extra columns are always optional."""

    with_prediction: bool = False
    """For an extra column: True to look for it in the prediction's table before the truth's."""

    lists: bool = False
    """True if a cell may hold a list of texts, which `--split` makes of text. They then come as objects."""

    def goes_by(self, names: Sequence[str]) -> bool:
        """True for one column that has a usual name."""
        return len(names) == 1 and folded(names[0]) in map(folded, self.usual)


@dataclass(frozen=True)
class Roles:
    truth: Role
    pred: Role
    score: Role | None = None
    extra_columns: Mapping[str, Role] = field(default_factory=dict)
    """By the name of the keyword."""

    key: Sequence[str] = ()
    """Columns that pair the rows of two files, if both have them all and no id is named."""

    needs_scores: bool = False
    """True if a metric needs scores, so that a usual prediction must not win over a usual score."""

    formats: Sequence[TableFormat] = TABLE_FORMATS
    keeps_ids: bool = False
    """True if a column called id names the units without a flag. No other name then makes a key."""

    allows_missing: bool = False
    """True if the prediction may lack some of the truth's ids. Ids that only it has then get a warning."""

    advice: str = ""
    """Ends the error that asks for a column."""
