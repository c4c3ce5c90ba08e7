from pathlib import Path

from slrq.labels.dataset import labelled_photos


def test_a_label_is_audited_only_while_it_is_the_audits(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("field").mkdir()
    for name in "abcde":
        Path("field", f"{name}.jpg").write_text(name)
    Path("audit.csv").write_text(
        "path,label,draw\na.jpg,scab,1 of 3\nb.jpg,scab,2 of 3\nc.jpg,rust,3 of 3\nd.jpg,rust,\n"
    )
    Path("review.csv").write_text("path,label\nb.jpg,rust\nc.jpg,Rust\ne.jpg,scab\n")

    def audited(*tables):
        return "".join(Path(r.photo).stem for r in labelled_photos(["field"], tables) if r.audited)

    assert audited("audit.csv", "review.csv") == "ac"
    assert audited("review.csv", "audit.csv") == "abc"
