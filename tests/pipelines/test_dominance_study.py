import pytest

from pipelines.dominance_study import study


def run(folder, **settings):
    return study.run(study.configure(out=folder, track=False, n_jobs=1, **settings))


def test_simulated_unanimous_pairs_stop_only_some_scales(tmp_path):
    table = run(tmp_path, judges=[20], repeats=10)["scales"].loc[20]
    assert table.answered[["case_v", "krus_kennedy", "model"]].tolist() == [0, 1, 1]
    assert table.correlation["model"] > 0.97


def test_named_matrix(tmp_path):
    path = tmp_path / "matrix.csv"
    path.write_text("peach,rum\n0,0\n4,0\n")
    outputs = run(tmp_path, matrix=path, favours="column")
    assert outputs["scales"].krus_kennedy.to_dict() == {"peach": 2, "rum": 0}
    assert "unanimous" in outputs["refusals"].set_index("method").refusal["case_v"]
    path.write_text("x,y,z\n0,1,2\n4,0,1\n")
    with pytest.raises(ValueError, match="square"):
        run(tmp_path, matrix=path)
