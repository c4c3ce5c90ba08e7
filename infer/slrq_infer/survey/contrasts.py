"""Treatments' means and differences, with plots as the units.

Each draw of the plots' values is fitted by least squares on treatments and blocks. Rubin's rules
then add the variation between draws, which is the correction's doubt, to that between plots.
"""

import math
from collections.abc import Sequence
from functools import cache
from itertools import combinations

import numpy as np

from slrq_infer.survey.design import Plot
from slrq_infer.survey.incidence import Figure

# A figure for each symptom, of one treatment less another. Less "" is the treatment's own mean.
Contrasts = dict[tuple[str, str], list[Figure]]


def compare_treatments(
    values: np.ndarray, plots: Sequence[Plot], treatments: Sequence[str], most: float
) -> Contrasts:
    """`values` is (draws, plots, symptoms), from 0 to `most`.

    A symptom's differences hold together with 95% confidence, by Bonferroni's bound.
    """
    blocks = sorted({plot.block for plot in plots})
    columns = [[plot.treatment == name for plot in plots] for name in treatments]
    columns += [[plot.block == name for plot in plots] for name in blocks]
    model = np.array(columns, float).T
    inverse = np.linalg.pinv(model, rtol=1e-10)
    freedom = len(plots) - round(np.trace(model @ inverse))
    residuals = values - model @ (inverse @ values)
    between_plots = (residuals**2).sum(axis=1).mean(axis=0) / max(freedom, 1)

    def figures(contrast: np.ndarray, level: float, least: float) -> list[Figure]:
        weights = contrast @ inverse
        if not np.allclose(weights @ model, contrast):  # these treatments share no block
            return [Figure()] * values.shape[2]
        draws = weights @ values
        variance = between_plots * (weights @ weights) + draws.var(axis=0)
        margin = t_quantile(1 - level / 2, freedom) * np.sqrt(variance) if freedom else np.nan
        mean = draws.mean(axis=0)
        bounds = np.clip([mean, mean - margin, mean + margin], least, most)
        return [Figure(*each) for each in bounds.T.tolist()]

    mean_block = np.full(len(blocks), 1 / len(blocks))
    own = {
        name: np.concatenate([row, mean_block])
        for name, row in zip(treatments, np.eye(len(treatments)), strict=True)
    }
    pairs = [(later, earlier) for earlier, later in combinations(treatments, 2)]
    means = {(name, ""): figures(own[name], 0.05, 0) for name in treatments}
    return means | {(a, b): figures(own[a] - own[b], 0.05 / len(pairs), -most) for a, b in pairs}


@cache
def t_quantile(probability: float, freedom: int) -> float:
    """Of Student's t, above its median. With t = √ν cot φ, the density of φ is as sin^(ν − 1) φ."""
    angles = np.linspace(0, math.pi / 2, 4001)
    density = np.sin((angles[1:] + angles[:-1]) / 2) ** (freedom - 1)
    tail = np.concatenate([[0], density.cumsum()]) / density.sum() / 2
    return math.sqrt(freedom) / math.tan(np.interp(1 - probability, tail, angles))
