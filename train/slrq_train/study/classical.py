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
from slrq_train.data.rows import Rows
from slrq_train.study.data import Findings, StudyData

_MOST_FOR_SILHOUETTE = 2000


def geometry(data: StudyData, train: Rows, slr: Slr, found: Findings) -> None:
    for name, embeddings in data.embeddings.items():
        found.add("backbones", name, {"Silhouette": _silhouette(embeddings[train.photo], train.y)})
    with warnings.catch_warnings(action="ignore"):  # of collinearity, which is the point
        direct = LinearDiscriminantAnalysis().fit(train.x, train.y).transform
    spaces = {"Raw": np.asarray, "PCA": slr.principal, "PCA, then LDA": slr, "LDA alone": direct}
    for name, project in spaces.items():
        silhouettes = {
            "Training photos": _silhouette(project(train.x), train.y),
            "Test photos": _silhouette(project(data.test_x), data.test_y),
        }
        found.add("silhouette", name, silhouettes)
    for name, project in (("PCA", slr.principal), ("LDA", slr)):
        found.arrays[f"{name}, training"] = project(train.x)
        found.arrays[f"{name}, test"] = project(data.test_x)
    found.arrays["labels"] = train.y


def baselines(data: StudyData, train: Rows, slr: Slr, found: Findings) -> None:
    for space, project in (("PCA", slr.principal), ("LDA", slr)):
        for name, learner in _learners().items():
            predicted = learner.fit(project(train.x), train.y).predict(project(data.test_x))
            scores = data.score(predicted)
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
