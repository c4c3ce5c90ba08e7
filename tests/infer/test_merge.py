import shutil
from pathlib import Path

import pytest
from support import cli


def shard(model_file, index, shards=3, *more):
    out = f"part{index}.csv"
    cli("diagnose", model_file, "field", "--shard", f"{index}/{shards}", "--out", out, *more)
    return out


@pytest.mark.parametrize("shards", [3, 12])
def test_merged_shards_equal_one_run(model_file, field, shards):
    shutil.rmtree(field / "scab")
    cli("diagnose", model_file, field, "--out", "whole.csv")
    parts = [shard(model_file, k, shards) for k in reversed(range(shards))]
    for _ in range(2):
        cli("merge", *parts, "--out", "merged.csv")
        assert Path("merged.csv").read_bytes() == Path("whole.csv").read_bytes()
    assert "24 kept" in cli("diagnose", model_file, field, "--out", "merged.csv").stderr


def test_a_merge_refuses_what_is_not_one_whole_run(model_file, other_model_file, field):
    def refusal(*parts):
        return cli("merge", *parts, "--out", "merged.csv", status=1).stderr

    parts = [shard(model_file, 0), shard(model_file, 2)]
    assert "missing shard 1/3" in refusal(*parts)
    assert "different models" in refusal(*parts, shard(other_model_file, 1))
    assert "settings" in refusal(*parts, shard(model_file, 1, 3, "--overwrite", "--exif"))
    parts.append(shard(model_file, 1))
    journal = Path("part1.csv.journal")
    journal.write_bytes(journal.read_bytes()[:-5])
    assert "not finished" in refusal(*parts)
    shutil.copyfile(next((field / "rust").iterdir()), field / "late.jpg")
    shard(model_file, 1)
    assert "photos changed" in refusal(*parts)
    assert not Path("merged.csv").exists()
