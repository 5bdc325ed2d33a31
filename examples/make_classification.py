"""Trains two models on scikit-learn's breast cancer data, and writes their held-out probabilities.

The data is the Wisconsin Diagnostic Breast Cancer set (Wolberg, Mangasarian, Street and Street; CC BY 4.0).
"""

import csv
from pathlib import Path

import numpy as np
from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

TARGET = Path(__file__).resolve().parent / "classification" / "predictions.csv"


def main() -> None:
    data = load_breast_cancer()
    malignant = (data.target == 0).astype(int)
    radius = data.data[:, list(data.feature_names).index("mean radius")]
    size = np.where(radius >= np.median(radius), "large", "small")
    models = {
        "logistic": make_pipeline(StandardScaler(), LogisticRegression()),
        "forest": RandomForestClassifier(100, max_depth=4, random_state=0),
    }
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    scores = [
        cross_val_predict(model, data.data, malignant, cv=folds, method="predict_proba")[:, 1]
        for model in models.values()
    ]
    TARGET.parent.mkdir(exist_ok=True)
    with TARGET.open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["id", "label", "group", *models])
        for number, (label, group, *probabilities) in enumerate(
            zip(malignant, size, *scores, strict=True), 1
        ):
            writer.writerow([number, label, group, *(f"{probability:.6g}" for probability in probabilities)])
    print(f"Wrote the predictions for {len(malignant)} tumours to {TARGET}")


if __name__ == "__main__":
    main()
