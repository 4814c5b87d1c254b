"""100 participants at once, and a server that is killed among them."""

import csv
import io
import threading
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPException

from prefelicit.tables.outcomes import ANSWER_WORDS
from tests.survey.visitors import Organiser, Visitor, free_port, running

N_PEOPLE, N_QUESTIONS = 100, 3


def test_no_acknowledged_answer_is_lost_or_doubled(tmp_path):
    (tmp_path / "items.csv").write_text("\n".join(["name", *(f"item {n}" for n in range(1_000))]))
    arguments = tmp_path, free_port(), "items.csv", "--questions", str(N_QUESTIONS)
    halfway, restarted = threading.Event(), threading.Event()
    acknowledged, cut_off = [], []

    def insist(person, path, body):
        """Send the same request again once the server is back, as the page's script does."""
        while True:
            was_restarted = restarted.is_set()
            try:
                response = person.call(path, body)
            except (OSError, HTTPException):
                assert not was_restarted and restarted.wait(120)
                cut_off.append(person)
                continue
            if response.status != 503:
                assert response.status == 200
                person.html = response.body.decode()
                return

    def take_part(link):
        insist(person := Visitor(link), "start", {})
        for number in range(N_QUESTIONS):
            a, b = person.names
            grade = 1 if a < b else -1
            insist(person, "answer", {"ticket": person.ticket, "grade": grade})
            assert person.number == number + 1 and not person.was_stale
            acknowledged.append((person.user, a, b, ANSWER_WORDS[grade]))
            if len(acknowledged) >= N_PEOPLE * N_QUESTIONS / 2:
                halfway.set()

    with ThreadPoolExecutor(N_PEOPLE) as threads:
        with running(*arguments) as (_, *links):
            people = [threads.submit(take_part, links[0]) for _ in range(N_PEOPLE)]
            assert halfway.wait(120)
        with running(*arguments) as (_, *new_links):
            restarted.set()
            for person in people:
                person.result()
            content = Organiser(links[1]).call("answers.csv").body.decode()
    stored = [
        (row["user"], row["option_a"], row["option_b"], row["outcome"])
        for row in csv.DictReader(io.StringIO(content))
    ]
    assert new_links == links and cut_off
    assert len(stored) == N_PEOPLE * N_QUESTIONS
    assert sorted(stored) == sorted(acknowledged)
