import pandas as pd

from pipelines.basis_study import plan, study

SMALL = {"Ks": [15], "Ka": [15], "noise": [0.1], "repeats": 1, "track": False, "n_jobs": 1}


def test_the_full_size_is_the_papers():
    config = study.configure(size="full")
    assert (config.Ks, config.Ka) == ([15, 35], [15, 35, 63])
    assert (config.pairs, config.repeats) == ([10_000, 50_000], 100)
    assert len({task["seed"] for task in plan(config)}) == 6 * 2 * 100


def test_each_basis_wins_on_its_own_family(tmp_path):
    families = ["polynomial", "haar"]
    config = study.configure(
        **SMALL, out=tmp_path, families=families, bases=families, classifiers=["logistic"]
    )
    table = study.run(config.model_copy(update={"pairs": [1000]}))["by_family"]
    winners = table.xs("logistic", level="classifier").droplevel(["noise", "Ka"]).idxmin()
    assert winners.to_dict() == {"polynomial": "polynomial", "haar": "haar"}
    assert (tmp_path / "distances.png").read_bytes().startswith(b"\x89PNG")


def test_one_process_two_processes_and_dask_give_the_same_results(tmp_path, scheduler):
    settings = SMALL | {"families": ["bumps"], "bases": ["fourier"], "pairs": [150]}

    def results(**where):
        config = study.configure(**settings | where, out=tmp_path)
        return study.run(config, fresh=True)["results"].drop(columns="seconds")

    alone = results()
    assert set(alone["classifier"]) == {"default", "logistic", "forest"}
    pd.testing.assert_frame_equal(results(n_jobs=2), alone, check_exact=True)
    pd.testing.assert_frame_equal(results(scheduler=scheduler), alone, check_exact=True)
