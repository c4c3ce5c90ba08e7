"""One draw's classical experiments: the geometry of each space, and the paper's baselines."""

import warnings
from typing import Any

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import silhouette_score
from sklearn.svm import SVC
from xgboost import XGBClassifier

from slrq import metrics
from slrq.head.latent import Slr
from slrq_train.study.data import Findings, StudyData

_MOST_FOR_SILHOUETTE = 2000


def geometry(data: StudyData, rows: np.ndarray, slr: Slr, found: Findings) -> None:
    x, y = data.x[rows], data.y[rows]
    for name, embeddings in data.embeddings.items():
        found.add("backbones", name, {"Silhouette": _silhouette(embeddings[rows], y)})
    with warnings.catch_warnings(action="ignore"):  # of collinearity, which is the point
        direct = LinearDiscriminantAnalysis().fit(x, y).transform
    spaces = {"Raw": np.asarray, "PCA": slr.principal, "PCA, then LDA": slr, "LDA alone": direct}
    for name, into in spaces.items():
        own, test = _silhouette(into(x), y), _silhouette(into(data.test_x), data.test_y)
        found.add("silhouette", name, {"Training photos": own, "Test photos": test})
    for name, into in (("PCA", slr.principal), ("LDA", slr)):
        found.arrays[f"{name}, training"], found.arrays[f"{name}, test"] = (
            into(x),
            into(data.test_x),
        )
    found.arrays["labels"] = y


def baselines(data: StudyData, rows: np.ndarray, slr: Slr, found: Findings) -> None:
    for space, into in (("PCA", slr.principal), ("LDA", slr)):
        for name, learner in _learners().items():
            predicted = learner.fit(into(data.x[rows]), data.y[rows]).predict(into(data.test_x))
            scores = data.scored(predicted)
            found.add("baseline-accuracy", name, {space: scores["Test accuracy"]})
            found.add("baseline-macro-f1", name, {space: scores["Test macro-F1"]})
            counts = metrics.confusion(data.test_y, predicted, len(data.classes))
            for label, f1 in zip(data.classes, metrics.f1_by_class(counts), strict=True):
                found.add("f1-by-class", label, {f"{name}, {space}": f1})


def _learners() -> dict[str, Any]:
    """With the paper's settings."""
    return {
        "Linear SVM": SVC(kernel="linear", C=1.0),
        "RBF SVM": SVC(C=1.0, gamma="scale"),
        "Random forest": RandomForestClassifier(300, random_state=42),
        "XGBoost": XGBClassifier(n_estimators=300, learning_rate=0.05, max_depth=6, n_jobs=1),
    }


def _silhouette(points: np.ndarray, y: np.ndarray) -> float:
    if not 1 < len(set(y)) < len(y):
        return np.nan
    return float(silhouette_score(points, y, sample_size=_MOST_FOR_SILHOUETTE, random_state=0))
