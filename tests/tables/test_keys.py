"""Tables pair by the columns that share their values, whatever these are called."""

import re

import numpy as np
import pandas as pd
import pytest

import jaeda
from jaeda import InputError, JaedaWarning
from tests.commands import run, values

pytestmark = pytest.mark.filterwarnings("error::jaeda.JaedaWarning")


@pytest.fixture
def mae(write):
    def of(truth, pred, task="regression", keep_units=True, **keywords):
        evaluator = jaeda.Evaluator(task, ["mae"], keep_units=keep_units)
        evaluator.update(write(truth, "truth.csv"), write(pred, "pred.csv"), **keywords)
        return evaluator.compute()["mae"].value

    return of


@pytest.mark.parametrize("keep_units", [True, False])
@pytest.mark.parametrize(
    ("truth", "pred"),
    [
        ("sku,actual\nb,1\na,5\nc,9\n", "product,pred\nc,10\nb,2\na,6\n"),
        ("날짜,actual\n2020-01-02,1\n2020-01-01,5\n", "day,pred\n2020-01-01,6\n2020-01-02,2\n"),
        (",n,actual\n0,10,1\n1,20,5\n2,30,9\n", ",m,pred\n0,30.0,10\n1,10.0,2\n2,20.0,6\n"),
        ("store,week,actual\nx,5,1\nx,6,5\ny,5,9\n", "w,s,pred\n5,y,10\n5,x,2\n6,x,6\n"),
        ("userId,movieId,actual\n1,5,1\n1,6,5\n2,5,9\n", "userId,item_id,pred\n1,6,6\n1,5,2\n2,5,10\n"),
    ],
    ids=["one column", "dates", "beside row numbers", "two columns", "half named alike"],
)
def test_the_only_candidate_is_the_key(mae, tiny_blocks, keep_units, truth, pred):
    assert mae(truth, pred, keep_units=keep_units) == 1
    assert mae(truth, pred, id_column="none") != pytest.approx(1)


@pytest.mark.parametrize(
    ("truth", "pred"),
    [
        ("a,b,actual\nx,p,1\ny,q,5\n", "c,d,pred\ny,q,6\nx,p,2\n"),
        ("no,actual\n1,1\n2,5\n", "row,pred\n2,6\n1,2\n"),
        ("u,i,actual\n1,2,1\n2,1,5\n2,2,9\n", "a,b,pred\n2,1,6\n2,2,10\n1,2,2\n"),
    ],
    ids=["two candidates", "row numbers", "columns that could be swapped"],
)
def test_a_doubtful_key_is_offered_and_works(mae, truth, pred):
    with pytest.warns(JaedaWarning, match="--id .+=") as said:
        assert mae(truth, pred) != 1
    assert mae(truth, pred, id_column=re.search(r"--id (\S+),? or", str(said[0].message))[1].rstrip(",")) == 1


def test_ids_that_nearly_agree_get_a_warning(mae):
    files = "sample_id,actual\na,1\nb,2\nc,3\nd,4\n", "case_id,pred\nb,2\na,1\nc,3\ne,4\n"
    with pytest.warns(JaedaWarning, match="--id sample_id=case_id"):
        mae(*files)
    with pytest.raises(InputError, match=r"missing from .*'d'"):
        mae(*files, id_column="sample_id=case_id")


@pytest.mark.parametrize(
    ("truth", "pred"),
    [
        ("a,b,actual\nx,p,1\ny,q,5\n", "c,d,pred\nx,p,2\ny,q,6\n"),
        ("age,town,actual\n30,x,1\n41,y,5\n", "model,seconds,pred\nm,0.5,2\nm,0.25,6\n"),
        ("weight,actual\n3,1\n8,5\n", "rank,pred\n8,2\n3,6\n"),
    ],
    ids=["one order", "nothing shared", "roles"],
)
def test_ordinary_tables_pair_by_position_in_silence(mae, truth, pred):
    assert mae(truth, pred) == 1


def test_the_prediction_is_never_a_key(mae):
    assert mae("x,actual\n7,9\n9,7\n", "z,pred\nq,7\nr,9\n") == 2


def test_frames_pair_like_files():
    truth = pd.DataFrame({"userId": [1, 1, 2], "movieId": [5, 6, 5], "rating": [1, 2, 3]})
    pred = pd.DataFrame({"user_id": [2, 1, 1], "item_id": [5, 6, 5], "pred": [4, 3, 2]})
    result = jaeda.evaluate("ratings", truth, pred, ["mae"])
    assert result["mae"].value == 1
    assert str(result.reading) == (
        "Read the truth as frame (truth: rating; id: userId, movieId) and the prediction as frame "
        "(prediction: pred; id: user_id, item_id), paired by id."
    )


@pytest.mark.parametrize(("name", "gap"), [("u.data", "\t"), ("ratings.dat", "::"), ("ua.test", "\t")])
def test_movielens_has_no_header(write, name, gap):
    truth = write("196 242 3 881250949\n186 302 4 891717742\n196 302 1 881250950\n".replace(" ", gap), name)
    pred = write("user,item,pred\n186,302,3.5\n196,302,1.5\n196,242,2.5\n", "pred.csv")
    assert values("ratings", truth, pred, "-m", "mae") == {"mae": 0.5}
    assert values("ratings", truth, pred, "-m", "mae", "--truth", "column_3") == {"mae": 0.5}


def test_the_header_can_be_settled(write):
    files = write("spam\nham\neggs\n", "a.txt"), write("toast\nham\neggs\n", "b.txt")
    assert "--no-header" in run("classification", *files).err
    assert values("classification", *files, "--no-header", "-m", "accuracy") == {"accuracy": 2 / 3}
    assert not run("classification", *files, "--header", "-m", "accuracy").err
    years = write("2020,2021\n1,2\n3,5\n")
    assert values("regression", years, "--header", "--truth", "2020", "--pred", "2021", "-m", "mae") == {
        "mae": 1.5
    }


def test_a_column_with_a_dot_in_its_name_wins_over_a_nested_key():
    records = [{"a.b": 1, "a": {"b": 5, "c.d": 7}, "pred": 2}]
    assert [jaeda.regression.mae(records, truth_column=name) for name in ("a.b", "a.c.d")] == [1, 5]
    with pytest.raises(InputError, match=r"no column 'a\.e'"):
        jaeda.regression.mae(records, truth_column="a.e")


def test_the_json_that_pandas_writes_by_default(tmp_path):
    pd.DataFrame({"y": [1.0, 2.0], "pred": [2.0, 5.0]}).to_json(path := tmp_path / "a.json")
    assert jaeda.regression.mae(path) == 2


def test_a_workbook_keeps_every_digit_and_names_its_other_sheets(tmp_path):
    frame = pd.DataFrame({"y": [np.pi * 1e-7, 3], "pred": [0, 3]})
    with pd.ExcelWriter(path := tmp_path / "a.xlsx", engine="xlsxwriter") as book:
        for sheet in ("시험", "검증"):
            frame.to_excel(book, sheet_name=sheet)
    with pytest.warns(JaedaWarning, match="Only the sheet '시험'"):
        assert jaeda.regression.mae(path) == pytest.approx(np.pi * 1e-7 / 2, rel=1e-14, abs=0)


@pytest.mark.parametrize("name", ["base64", "no such", 7])
def test_an_unknown_encoding(write, name):
    with pytest.raises(InputError, match="no encoding"):
        jaeda.regression.mae(write("y,pred\n1,2\n"), encoding=name)
