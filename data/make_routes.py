"""Write the synthetic route log, and some new routes to rank: `python data/make_routes.py`.

No real person or journey is in either file.
"""

from pathlib import Path

from prefelicit.datasets.synthetic import make_routes

FOLDER = Path(__file__).parent

if __name__ == "__main__":
    log, _ = make_routes(n_users=40, n_queries=20, n_options=3, random_state=0)
    log.to_csv(FOLDER / "routes.csv", index=False, lineterminator="\n")

    offers, _ = make_routes(n_users=3, n_queries=1, n_options=3, random_state=1)
    offers["user"] = offers["user"].replace("u03", "newcomer")
    offers.drop(columns="chosen").to_csv(
        FOLDER / "new_routes.csv", index=False, lineterminator="\n"
    )
