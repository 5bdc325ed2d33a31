"""jaeda.compat.sacrebleu and `jaeda sacrebleu`, against sacreBLEU itself."""

import io
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
import sacrebleu as theirs
from hypothesis import given
from hypothesis import strategies as st

import jaeda
from jaeda.cli.sacrebleu import main
from jaeda.compat import sacrebleu as ours
from tests.texts import corpora

pytestmark = pytest.mark.filterwarnings("ignore::jaeda.JaedaWarning")
EXAMPLES = Path(__file__).resolve().parents[2] / "examples" / "translation"
SMOOTHING = {
    "smooth_method": st.sampled_from(["exp", "floor", "add-k", "none"]),
    "smooth_value": st.sampled_from([None, 0.5, 1]),
}
OPTIONS = {
    "BLEU": {
        "lowercase": st.booleans(),
        "tokenize": st.sampled_from([None, "intl", "char", "none"]),
        "max_ngram_order": st.integers(1, 5),
        "effective_order": st.booleans(),
        "trg_lang": st.sampled_from(["", "zh"]),
        **SMOOTHING,
    },
    "CHRF": {
        "word_order": st.integers(0, 2),
        "beta": st.integers(1, 3),
        "whitespace": st.booleans(),
        "eps_smoothing": st.booleans(),
    },
    "TER": dict.fromkeys(("normalized", "no_punct", "asian_support", "case_sensitive"), st.booleans()),
}


def as_ours(text):
    return text.replace(theirs.__version__, f"jaeda-{jaeda.__version__}")


def assert_same(found, expected):
    assert vars(found).keys() == vars(expected).keys()
    for name, value in vars(expected).items():
        assert getattr(found, name) == (
            value if isinstance(value, str) else pytest.approx(value, abs=1e-9)
        ), name
    assert type(found.score) is float


@pytest.mark.parametrize("name", OPTIONS)
@given(corpora(), st.data())
def test_the_classes(name, corpus, data):
    options = data.draw(st.fixed_dictionaries(OPTIONS[name]))
    references, hypotheses = (
        [[text[:40] for text in each] for each in corpus[0]],
        [text[:40] for text in corpus[1]],
    )
    streams = list(zip(*([*each, None, None][:3] for each in references), strict=True))
    mine, real = (getattr(module, name)(**options, references=streams) for module in (ours, theirs))
    for short in (False, True):
        assert mine.get_signature().format(short) == as_ours(real.get_signature().format(short))
    assert_same(mine.corpus_score(hypotheses, None), real.corpus_score(hypotheses, None))
    assert_same(*(metric.sentence_score(hypotheses[0], references[0]) for metric in (mine, real)))
    assert str(mine.get_signature()) == as_ours(str(real.get_signature()))
    if name != "CHRF" and options.get("tokenize") != "none":
        assert mine.tokenizer(hypotheses[0]).split() == real.tokenizer(hypotheses[0].rstrip()).split()


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("bleu", ()),
        ("bleu", ("floor", 0.3, True)),
        ("chrf", (4, 2, 1, False, True)),
        ("ter", (True, False, False, True)),
    ],
)
def test_the_functions(name, arguments):
    hypotheses, *streams = (
        (EXAMPLES / f"{file}.en").read_text("utf-8").splitlines() for file in ("old", "ref", "second-ref")
    )
    calls = {
        f"corpus_{name}": (hypotheses, streams, *arguments),
        f"sentence_{name}": (hypotheses[1], [streams[0][1]], *arguments),
    }
    for function, given_ in {**calls, "raw_corpus_bleu": (hypotheses, streams)}.items():
        found, expected = (getattr(module, function)(*given_) for module in (ours, theirs))
        assert_same(found, expected)
        assert repr(found) == repr(expected)


@pytest.mark.parametrize(
    ("call", "fault"),
    [
        (lambda: ours.corpus_bleu(["a", "b"], [["a"], ["b"]]), r"2 hypotheses, but references\[0\] has 1"),
        (lambda: ours.corpus_chrf(["a", "b"], ["ab", "cd"]), r"single text.*\[references\]"),
        (lambda: ours.corpus_ter("ab", [["a", "b"]]), "must be a list"),
        (lambda: ours.sentence_bleu("a", "a"), "list of texts"),
        (lambda: ours.BLEU().corpus_score(["a"], None), "no references"),
        (lambda: ours.BLEU(tokenize="flores200"), "flores200 is not supported"),
        (lambda: ours.CHRF().get_signature(), "score something first"),
    ],
)
def test_what_is_refused(call, fault):
    with pytest.raises(jaeda.InputError, match=fault):
        call()


def test_an_option_may_be_set_later():
    metric = ours.BLEU()
    assert metric.sentence_score("a b", ["a b"]).score == 0
    metric.effective_order = metric.lowercase = True
    assert metric.sentence_score("A b", ["a b"]).score == pytest.approx(100)


def test_what_is_left_out_says_so():
    with pytest.raises(AttributeError, match=r"DATASETS.*test sets"):
        _ = ours.DATASETS


@pytest.mark.filterwarnings("error")
def test_force_silences_only_its_own_warning():
    texts = ["a b c d ."] * 100
    assert ours.corpus_bleu(texts, [texts], force=True).score == pytest.approx(100)
    with pytest.warns(jaeda.JaedaWarning, match="tokenised already"):
        ours.corpus_bleu(texts, [texts])


COMMANDS = [
    "ref.en -i new.en",
    "ref.en second-ref.en -i new.en -m ter chrf bleu -w 3",
    "ref.en -i new.en -m bleu chrf ter -b -w 2",
    "ref.en -i new.en -m bleu chrf -b -f text",
    "ref.en -i old.en -m bleu chrf ter -f text -sh -lc -tok intl -s add-k -sv 2",
    "ref.en -i old.en -m chrf ter -cw 2 --chrf-lowercase --ter-no-punct",
    "ref.ko -i new.ko -l en-ko -f text",
    "ref.en -i old.en -sl",
    "ref.en -i old.en -sl -m ter -b",
    "ref.en -i old.en -m bleu chrf ter -ci -cin 200",
    "ref.en -i old.en -m bleu ter -ci -f text",
    "ref.en -i old.en new.en -m chrf bleu",
    "ref.en -i old.en new.en -m chrf bleu -f text",
    "ref.en -i old.en new.en -f latex -w 2",
    "ref.en -i old.en old.en new.en -m chrf bleu -pbs -f text",
    "ref.en -i old.en new.en -m ter bleu -par -parn 500 -f text",
    "ref.en -i old.en new.en -pbs -pbsn 100",
]
_RUN_THEIRS = """
import contextlib, io, json, sys
from sacrebleu import sacrebleu
sacrebleu.open = lambda *_, **__: sys.stdout  # It would reopen the standard streams.
outputs = {}
for command in json.loads(sys.argv[1]):
    sys.argv[1:] = [*command.split(), "-nc"]
    printed = io.StringIO()
    printed.fileno = int
    with contextlib.redirect_stdout(printed), contextlib.suppress(SystemExit):
        sacrebleu.main()
    outputs[command] = printed.getvalue()
print(json.dumps(outputs))
"""


@pytest.fixture(scope="module")
def their_outputs():
    words = [sys.executable, "-c", _RUN_THEIRS, json.dumps(COMMANDS)]
    return json.loads(subprocess.run(words, cwd=EXAMPLES, capture_output=True, check=True).stdout)


@pytest.fixture
def printed(capsys, monkeypatch):
    monkeypatch.chdir(EXAMPLES)
    return lambda command: (main(command.split()), capsys.readouterr().out)[1]


@pytest.mark.parametrize("command", COMMANDS)
def test_the_command_prints_the_same(command, their_outputs, printed):
    def comparable(text):
        """Without the prose under a test's table, and the digits that sacreBLEU's float32 loses."""
        text = re.sub(r"(?s)(?<=╛\n\n).*(?=-{17}\nMetric signatures)", "", text)
        return re.sub(r"\d+\.\d{6,}", lambda number: f"{float(number[0]):.3f}", text)

    found, expected = comparable(printed(command)), comparable(as_ours(their_outputs[command]))
    assert found == expected


def test_systems_on_stdin_and_references_in_one_file(printed, monkeypatch, tmp_path):
    def pasted(*names):
        rows = zip(*(Path(name).read_text("utf-8").splitlines() for name in names), strict=True)
        return "".join("\t".join(row) + "\r\n" for row in rows).encode()

    (tmp_path / "both").write_bytes(pasted("ref.en", "second-ref.en"))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(pasted("old.en", "new.en"))))
    expected = (
        printed("ref.en second-ref.en -i old.en new.en")
        .replace("old.en", "System 1")
        .replace("new.en", "System 2")
    )
    assert printed(f"{tmp_path / 'both'} -nr 2") == expected


@pytest.mark.parametrize("test", ["-par", "-pbs"])
def test_a_system_is_not_unlike_its_copy(printed, test):
    assert json.loads(printed(f"ref.en -i old.en ./old.en {test}"))[1]["BLEU"]["p_value"] == 1


@pytest.mark.parametrize(
    ("command", "fault"),
    [
        ("-t wmt14 -l en-de", "-t is not supported"),
        ("ref.en -i new.en --detail", "--detail is not supported"),
        ("ref.en -i new.en -tok spm", "spm is not supported"),
        ("ref.en -i new.en --nonsense", "--nonsense"),
        ("-i new.en ref.en", "before -i"),
        ("ref.en -i ../qa/dev.json", "ref.en has 24, ../qa/dev.json has"),
        ("ref.en -nr 2 -i new.en", "line 1: expected 2 fields"),
        ("ref.en -i new.en -pbs", "two systems"),
        ("ref.en -i new.en -sl -m bleu ter", "one metric"),
    ],
)
def test_the_command_refuses_by_name(printed, command, fault):
    with pytest.raises(jaeda.InputError, match=fault):
        printed(command)
