"""SLR, AALR and the aligned classifier as scikit-learn estimators, for any table of features."""

from slrq_train.estimators.aalr import AALR
from slrq_train.estimators.classifier import AlignedKernelClassifier
from slrq_train.estimators.slr import SLR

__all__ = ["AALR", "SLR", "AlignedKernelClassifier"]
