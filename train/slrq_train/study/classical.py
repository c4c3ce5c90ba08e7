"""One draw's classical experiments: the geometry of each space, and the paper's baselines."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import pairwise_kernels, silhouette_score
from sklearn.svm import SVC
from xgboost import XGBClassifier

from slrq.head.latent import Slr
from slrq_train.data.rows import Rows
from slrq_train.study.controls import Baseline, compared_rows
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


def baselines(data: StudyData, train: Rows, slr: Slr) -> Iterator[Baseline]:
    for space, project in (("PCA", slr.principal), ("LDA", slr)):
        x = project(train.x)
        for name, learner in _learners(x).items():
            predicted = learner.fit(x, train.y).predict(project(data.test_x))
            yield Baseline(name, space, predicted, _gram(learner, x[compared_rows(train.y)]))


def _gram(learner: Any, x: np.ndarray) -> np.ndarray | None:
    if not isinstance(learner, SVC):
        return None
    gram = pairwise_kernels(x, metric=learner.kernel, filter_params=True, gamma=learner.gamma)
    return np.asarray(gram)


def _learners(x: np.ndarray) -> dict[str, Any]:
    """With the paper's settings."""
    scale = 1 / (x.shape[1] * x.var()) if x.var() else 1.0  # scikit-learn's gamma="scale"
    return {
        "Linear SVM": SVC(kernel="linear", C=1.0),
        "RBF SVM": SVC(C=1.0, gamma=scale),
        "Random forest": RandomForestClassifier(300, random_state=42),
        "XGBoost": XGBClassifier(n_estimators=300, learning_rate=0.05, max_depth=6, n_jobs=1),
    }


def _silhouette(points: np.ndarray, y: np.ndarray) -> float:
    if not 1 < len(set(y)) < len(y):
        return np.nan
    return float(silhouette_score(points, y, sample_size=_MOST_FOR_SILHOUETTE, random_state=0))
