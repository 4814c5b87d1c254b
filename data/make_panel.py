"""Write the synthetic sample panel in both layouts: `python data/make_panel.py`.

A small contest, drawn from Vorobev's model. Its eight experts also enter projects of their own.
"""

from pathlib import Path

from prefelicit.panel import simulate_panel

HERE = Path(__file__).parent


def main() -> None:
    panel = simulate_panel(40, n_authors=12, n_experts=8, scores_per_project=4, random_state=1)
    people = {"expert": panel.X["expert"], "author": panel.X["author"]}
    people = {role: "person" + ids.str[1:].str.zfill(2) for role, ids in people.items()}
    scores = panel.X.assign(**people, score=panel.scores)
    scores = scores[scores["expert"] != scores["author"]]  # nobody scores their own project
    scores.to_csv(HERE / "panel.csv", index=False)
    sheet = scores.pivot(index=["project", "author"], columns="expert", values="score")
    sheet.astype("Int64").to_csv(HERE / "panel_sheet.csv")


if __name__ == "__main__":
    main()
