import numpy as np
import pandas as pd
import pytest

from pipelines.option_study import crossover, study


def test_small_run_lands_near_the_paper(tmp_path):
    settings = {"thresholds": {4: [1.35]}, "table_comparisons": [30], "crossover_items": [5]}
    sizes = {"batches": 1, "table_runs": 400, "table_fits": 150, "crossover_fits": 5}
    config = study.configure(out=tmp_path, track=False, n_jobs=1, **settings, **sizes)
    outputs = study.run(config)
    row = outputs["table_1"].loc[30]
    assert row.both == pytest.approx(row.paper_both, abs=7)
    assert row.error_more == pytest.approx(row.paper_error_more, rel=0.2)
    assert pytest.approx(row.error_fewer / row.error_more - 1) == row.R
    assert row.paper_R == pytest.approx(5.42 / 4.30 - 1, abs=0.005)
    assert row.error_default < row.error_more / 2
    assert row.exactly_more >= row.both + row.only_more
    assert outputs["crossovers"].paper.tolist() == [15]


def test_crossover_is_read_from_the_curve():
    sizes = pd.Index([10, 15, 25, 40], name="comparisons")
    curve = pd.DataFrame({"error_fewer": sizes / 21, "error_more": 1.0, "fitted": 9}, sizes)
    assert crossover(curve) == pytest.approx(21)
    assert np.isnan(crossover(curve.assign(error_more=0.1)))
