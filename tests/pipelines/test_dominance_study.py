import os
from pathlib import Path

import pytest

from pipelines.dominance_study import study


def run(folder, **settings):
    return study.run(study.configure(out=folder, track=False, n_jobs=1, **settings))


def test_simulated_unanimous_pairs_stop_only_some_scales(tmp_path):
    table = run(tmp_path, judges=[20], repeats=10)["scales"].loc[20]
    assert table.answered[["case_v", "krus_kennedy", "model"]].tolist() == [0, 1, 1]
    assert table.correlation["model"] > 0.97


@pytest.mark.skipif("PREFELICIT_REFERENCE_DATA" not in os.environ, reason="needs the paper's data")
def test_figure_1_has_the_papers_end_points(tmp_path):
    path = Path(os.environ["PREFELICIT_REFERENCE_DATA"], "matrices/edwards_nine_statements.csv")
    outputs = run(tmp_path, matrix=path, favours="column")
    bars = [bar.get_height() for group in outputs["figure_1"].axes[0].containers for bar in group]
    assert [bars[k] for k in (0, 8, 9, 17)] == pytest.approx([-1.52, 1.52, -7.3, 5.13], abs=0.01)


def test_named_matrix(tmp_path):
    path = tmp_path / "matrix.csv"
    path.write_text("peach,rum\n0,0\n4,0\n")
    outputs = run(tmp_path, matrix=path, favours="column")
    assert outputs["scales"].krus_kennedy.to_dict() == {"peach": 2, "rum": 0}
    assert outputs["z_scores"].krus_kennedy.to_dict() == {"peach": 1, "rum": -1}
    assert "unanimous" in outputs["refusals"].set_index("method").refusal["case_v"]
    path.write_text("x,y,z\n0,1,2\n4,0,1\n")
    with pytest.raises(ValueError, match="square"):
        run(tmp_path, matrix=path)
