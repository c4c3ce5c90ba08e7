"""How well the survey's estimates and intervals hold, over simulated trials of real photos.

Each trial draws 12 plots of 100 from DATA's class folders, with a symptom's incidence from 2% to
85%, and audits 120 photos. MODEL must not have been trained on DATA.
"""

import io
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import click
import numpy as np
from PIL import ImageEnhance

import slrq
from slrq.labels.audit import audit_table
from slrq.labels.dataset import labelled_photos
from slrq.labels.names import symptom_names, symptoms_of
from slrq.labels.population import Population
from slrq.messages import text_table
from slrq.photos.decode import open_photo
from slrq.photos.identity import content_id
from slrq.results.options import DiagnosisOptions
from slrq.results.write import write_file
from slrq.storage.spreadsheet import write_csv
from slrq_infer.survey import Survey, survey
from slrq_infer.survey.verdicts import differs

PLOTS = 12
TREATMENTS = 3
PHOTOS = 100
AUDIT = 120


class Simulator:
    def __init__(self, model_file: Path, data: Path, folder: Path, light: float) -> None:
        self.model = slrq.load(model_file)
        self.folder = folder
        records = labelled_photos([data], known=self.model.classes)
        self.truth = [record.label for record in records]
        photos = [record.photo for record in records]
        self.rows = self.model.diagnose(photos)
        self.relit = self.rows
        if light != 1:
            self.relit = self.model.diagnose(_relit(photo, light) for photo in photos)
        plots = [[k, f"t{k % TREATMENTS}", k // TREATMENTS] for k in range(PLOTS)]
        write_csv(folder / "design.csv", [["plot", "treatment", "block"], *plots])

    def write(self, plots: list[np.ndarray], rng: np.random.Generator) -> None:
        """The first treatment's photos are the relit ones. The survey sees no photo, only rows."""
        rows = []
        truth = []
        for plot, drawn in enumerate(plots):
            source = self.rows if plot % TREATMENTS else self.relit
            for k in drawn:
                path = f"field/{plot}/{len(rows)}.jpg"
                rows.append(replace(source[k], path=path, photo_id=content_id(path.encode())))
                truth.append(self.truth[k])
        write_file(self.folder / "results.csv", False, self.model.layout(DiagnosisOptions()), rows)

        audited = rng.choice(len(rows), AUDIT, replace=False)
        population = Population.of({row.photo_id for row in rows}, set(), AUDIT)
        paths, ids = zip(*((rows[k].path, rows[k].photo_id) for k in audited), strict=True)
        table = audit_table(paths, ids, population, self.model.fingerprint)
        for line, k in zip(table[1:], audited, strict=True):
            line[1] = truth[k]
        write_csv(self.folder / "audit.csv", table)

    def survey(self) -> Survey:
        results, audit, design = (self.folder / f"{k}.csv" for k in ("results", "audit", "design"))
        return survey([results], "{plot}", [audit], design)

    def trial(self, symptom: str, rng: np.random.Generator) -> list[float]:
        """Treatments have no effect: plots get their incidences at random."""
        has = np.array([symptom.casefold() in symptoms_of(label) for label in self.truth])
        cases = rng.permutation(np.linspace(0.02, 0.85, PLOTS) * PHOTOS).round().astype(int)
        ill, others = np.flatnonzero(has), np.flatnonzero(~has)
        self.write([np.r_[rng.choice(ill, n), rng.choice(others, PHOTOS - n)] for n in cases], rng)
        found = self.survey()

        k = found.field.symptoms.index(symptom)
        truth = cases / PHOTOS
        estimate, low, high = np.array(found.incidence.group_figures)[:, k].round(4).T
        counted = found.incidence.counted_cases[:, k] / PHOTOS
        assert found.trial
        contrasts = found.trial.comparisons[0].corrected
        return [
            abs(counted - truth).mean(),
            abs(estimate - truth).mean(),
            np.mean((low <= truth) & (truth <= high)),
            np.mean(high - low),
            any("contradicts" in warning for warning in found.warnings),
            any(differs(own[k]) for (_, versus), own in contrasts.items() if versus),
        ]


def _relit(photo: str, light: float) -> bytes:
    saved = io.BytesIO()
    with open_photo(photo, 512) as image:
        ImageEnhance.Brightness(image).enhance(light).save(saved, "jpeg", quality=95)
    return saved.getvalue()


@click.command(help=__doc__)
@click.argument("model_file", metavar="MODEL", type=Path)
@click.argument("data", type=Path)
@click.option("--symptom", "symptoms", multiple=True, help="Default: each of the model's.")
@click.option("--trials", default=500, show_default=True, help="In all, shared by the symptoms.")
@click.option("--light", default=1.0, help="Multiply one treatment's brightness by this.")
@click.option("--rows", type=int, help="Instead, time one survey of so many rows.")
def main(
    model_file: Path,
    data: Path,
    symptoms: tuple[str, ...],
    trials: int,
    light: float,
    rows: int | None,
) -> None:
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        simulator = Simulator(model_file, data, Path(folder), light)
        if rows:
            plots = rng.choice(len(simulator.rows), (rows // PHOTOS, PHOTOS))
            simulator.write(list(plots), rng)
            started = time.perf_counter()
            groups = len(simulator.survey().incidence.group_figures)
            print(f"{rows:,} rows in {groups:,} plots: {time.perf_counter() - started:.1f} s")
            return
        names = symptoms or symptom_names(simulator.model.classes)
        table: list[list[object]] = [
            ["", "Error, counted", "Corrected", "Coverage", "Width", "Warned", "Called different"]
        ]
        for symptom in names:
            found = [simulator.trial(symptom, rng) for _ in range(trials // len(names))]
            table.append([symptom, *np.mean(found, axis=0).tolist()])
    print(text_table(table))


if __name__ == "__main__":
    main()
