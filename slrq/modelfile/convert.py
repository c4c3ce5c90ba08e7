"""Between a model's parts in memory and their stored form."""

from dataclasses import replace
from typing import Any

import msgspec
import numpy as np

from slrq.backbone import Backbone
from slrq.head.calibration import Calibration
from slrq.head.classifier import Classifier, QuantumSvm
from slrq.head.familiarity import Familiarity, Gaussians, Novelty
from slrq.head.latent import Aalr, Slr
from slrq.head.svm import Svm
from slrq.known_answer import KnownAnswer
from slrq.model import Model, ModelParts
from slrq.modelfile import schema
from slrq.modelfile.archive import NewMembers, StoredMembers
from slrq.modelfile.history import store_history
from slrq.provenance import Training
from slrq.quantum.circuit import Circuit
from slrq.quantum.gates import AnyCircuit, GateCircuit, check_length


def to_manifest(parts: ModelParts, members: NewMembers) -> schema.Manifest:
    """The graph and the arrays are added to `members`."""
    backbone = parts.backbone
    return schema.Manifest(
        format=schema.FORMAT,
        format_version=schema.FORMAT_VERSION,
        classes=parts.classes,
        preprocessing=schema.Preprocessing(backbone.size),
        backbone=schema.Backbone(
            name=backbone.name,
            map_names=backbone.map_names,
            graph=members.add("backbone.onnx", backbone.graph),
        ),
        training=msgspec.convert(msgspec.to_builtins(parts.training), schema.Training),
        classifier=_store_classifier(parts.classifier, members),
        calibration=_store_calibration(parts.calibration, members),
        familiarity=_store_familiarity(parts.familiarity, members),
        novelty=_store_novelty(parts.novelty, members) if parts.novelty else None,
        trained_on=members.add_ids("trained_on", parts.trained_on) if parts.trained_on else None,
        history=store_history(parts.history, members) if parts.history else None,
        name=parts.name,
        note=parts.note,
        known_answer=_store_answer(parts.known_answer, members) if parts.known_answer else None,
        sha256=members.checksums(),
    )


def to_model(manifest: schema.Manifest, members: StoredMembers, fingerprint: str) -> Model:
    answer = manifest.known_answer
    return Model(
        classes=manifest.classes,
        backbone=Backbone(
            name=manifest.backbone.name,
            size=manifest.preprocessing.size,
            map_names=manifest.backbone.map_names,
            graph=members.read(manifest.backbone.graph),
        ),
        classifier=_load_classifier(manifest.classifier, members),
        calibration=_load_calibration(manifest.calibration, members),
        familiarity=_load_familiarity(manifest.familiarity, members),
        training=msgspec.convert(msgspec.to_builtins(manifest.training), Training),
        novelty=_load_novelty(manifest.novelty, members) if manifest.novelty else None,
        trained_on=members.ids(manifest.trained_on) if manifest.trained_on else None,
        history=None,
        name=manifest.name,
        note=manifest.note,
        known_answer=_load_answer(answer, members) if answer else None,
        fingerprint=fingerprint,
        format_version=manifest.format_version,
    )


def _store_answer(answer: KnownAnswer, members: NewMembers) -> schema.KnownAnswer:
    stages = answer._asdict().items()
    return schema.KnownAnswer(
        **{stage: members.add_array(f"known_answer/{stage}", values) for stage, values in stages}
    )


def _load_answer(stored: schema.KnownAnswer, members: StoredMembers) -> KnownAnswer:
    stages = msgspec.structs.asdict(stored).items()
    return KnownAnswer(**{stage: members.array(member) for stage, member in stages})


def _store_classifier(classifier: Classifier, members: NewMembers) -> schema.Classifier:
    slr = classifier.slr
    aalr = classifier.aalr
    svm = classifier.quantum_svm.svm
    return schema.Classifier(
        slr=schema.Slr(
            pca_mean=members.add_array("classifier/slr/pca_mean", slr.pca_mean),
            pca_axes=members.add_array("classifier/slr/pca_axes", slr.pca_axes),
            lda_axes=members.add_array("classifier/slr/lda_axes", slr.lda_axes),
        ),
        aalr=schema.Aalr(
            low=members.add_array("classifier/aalr/low", aalr.low),
            high=members.add_array("classifier/aalr/high", aalr.high),
            interval=aalr.interval,
        ),
        theta=members.add_array("classifier/theta", classifier.theta),
        svm=schema.Svm(
            support=members.add_array("classifier/svm/support", svm.support),
            dual=members.add_array("classifier/svm/dual", svm.dual),
            intercept=members.add_array("classifier/svm/intercept", svm.intercept),
            pairwise=svm.pairwise,
        ),
        **_store_circuit(classifier.circuit, members),
    )


def _store_circuit(circuit: AnyCircuit, members: NewMembers) -> dict[str, Any]:
    fields = msgspec.to_builtins(circuit)
    if isinstance(circuit, Circuit):
        return {"circuit": msgspec.convert(fields, schema.Circuit)}
    fields["gates"] = members.add("classifier/gates.txt", "\n".join(circuit.gates).encode())
    return {"gate_circuit": msgspec.convert(fields, schema.GateCircuit)}


def _load_circuit(stored: schema.Classifier, members: StoredMembers) -> AnyCircuit:
    if stored.circuit:
        return Circuit(**msgspec.structs.asdict(stored.circuit))
    assert stored.gate_circuit
    fields = msgspec.structs.asdict(stored.gate_circuit)
    text = members.read(fields.pop("gates"))
    check_length(text.count(b"\n"), len(text) - text.count(b"\n"))
    return GateCircuit(gates=tuple(text.decode().splitlines()), **fields)


def _load_classifier(stored: schema.Classifier, members: StoredMembers) -> Classifier:
    slr = Slr(
        pca_mean=members.array(stored.slr.pca_mean),
        pca_axes=members.array(stored.slr.pca_axes),
        lda_axes=members.array(stored.slr.lda_axes),
    )
    aalr = Aalr(
        low=members.array(stored.aalr.low),
        high=members.array(stored.aalr.high),
        interval=stored.aalr.interval,
    )
    svm = Svm(
        support=members.array(stored.svm.support),
        dual=members.array(stored.svm.dual),
        intercept=members.array(stored.svm.intercept),
        pairwise=stored.svm.pairwise,
    )
    circuit = _load_circuit(stored, members)
    return Classifier(slr, aalr, QuantumSvm(circuit, members.array(stored.theta), svm))


def _store_calibration(calibration: Calibration, members: NewMembers) -> schema.Calibration:
    return schema.Calibration(
        temperature=calibration.temperature,
        corrections=schema.Corrections(
            offsets=members.add_array("calibration/offsets", calibration.offsets),
            confusion=members.add_array("calibration/confusion", calibration.confusion),
        ),
        mix=members.add_array("calibration/mix", calibration.class_prior),
        truths=members.add_array("calibration/truths", calibration.true_class_probabilities),
        weights=members.add_array("calibration/weights", calibration.weights),
    )


def _load_calibration(stored: schema.Calibration, members: StoredMembers) -> Calibration:
    calibration = replace(
        Calibration.plain(stored.temperature, members.array(stored.mix)),
        true_class_probabilities=members.array(stored.truths),
        weights=members.array(stored.weights),
    )
    if not stored.corrections:
        return calibration
    return replace(
        calibration,
        offsets=members.array(stored.corrections.offsets),
        confusion=members.array(stored.corrections.confusion),
    )


def _store_gaussians(folder: str, gaussians: Gaussians, members: NewMembers) -> schema.Gaussians:
    return schema.Gaussians(
        means=members.add_array(f"{folder}/means", gaussians.means),
        scale=members.add_array(f"{folder}/scale", gaussians.scale),
        axes=members.add_array(f"{folder}/axes", gaussians.axes),
    )


def _load_gaussians(stored: schema.Gaussians, members: StoredMembers) -> Gaussians:
    return Gaussians(
        means=np.atleast_2d(members.array(stored.means)),
        scale=members.array(stored.scale),
        axes=members.array(stored.axes),
    )


def _store_familiarity(familiarity: Familiarity, members: NewMembers) -> schema.Familiarity:
    gaussian = _store_gaussians("familiarity", familiarity.gaussian, members)
    return schema.Familiarity(gaussian, familiarity.limit)


def _load_familiarity(stored: schema.Familiarity, members: StoredMembers) -> Familiarity:
    return Familiarity(_load_gaussians(stored.gaussian, members), stored.limit)


def _store_novelty(novelty: Novelty, members: NewMembers) -> schema.Novelty:
    return schema.Novelty(
        classes=_store_gaussians("novelty", novelty.classes, members),
        strangeness=members.add_array("novelty/strangeness", novelty.strangeness),
        limits=members.add_array("novelty/limits", novelty.limits),
        spread=novelty.spread,
    )


def _load_novelty(stored: schema.Novelty, members: StoredMembers) -> Novelty:
    return Novelty(
        classes=_load_gaussians(stored.classes, members),
        strangeness=members.array(stored.strangeness),
        limits=members.array(stored.limits),
        spread=stored.spread,
    )
