from pipelines.panel_study import study


def test_the_default_leads_and_errors_fall_with_more_scores(tmp_path):
    config = study.configure(
        out=tmp_path, track=False, n_jobs=1, repeats=2, scores_per_project=[2, 6]
    )
    table = study.run(config)["errors"]
    errors = table.pivot(index="scores_per_project", columns="method", values="rmse")
    assert (errors["default"] < errors["map"]).all()
    assert (errors["map"] < errors["mean"]).all()
    assert (errors.loc[6] < errors.loc[2]).all()
    assert (tmp_path / "errors_by_scores.png").exists()
