"""A participant's way through a study, over HTTP."""

from collections import Counter

import pytest
from fastapi import HTTPException

from prefelicit.service.survey import limits
from tests.survey.visitors import Visitor


def test_every_answer_is_stored_once_and_the_end_is_final(launch, flats, store_url):
    survey = launch(flats, store=store_url)
    ann, given = survey.visitor().start(), []
    for grade in (1, -1, -1, 1):
        given.append((ann.user, *ann.names, grade))
        ticket = ann.ticket
        assert not ann.answer(grade).answer(grade, ticket).was_stale
    assert "Thank you" in ann.html
    assert ann.answer().was_stale
    assert survey.stored() == given


def test_a_reload_shows_the_same_question(launch, flats):
    survey = launch(flats)
    ann = survey.visitor().start().answer()
    before = ann.names, ann.ticket
    survey.visitor().start().answer().answer()
    assert (ann.go().names, ann.ticket) == before


def test_a_second_tab_cannot_overwrite_an_answer(launch, flats):
    survey = launch(flats)
    ann = survey.visitor().start()
    ticket = ann.ticket
    assert ann.answer(1).answer(-1, ticket).was_stale
    assert [row[-1] for row in survey.stored()] == [1]


def test_undo_puts_the_pair_again_and_late_copies_change_nothing(launch, flats):
    survey = launch(flats)
    ann = survey.visitor().start().answer()
    names, answered = ann.names, ann.ticket
    undone = ann.answer(1).ticket
    assert ann.undo().names == names
    assert ann.undo(undone).number == ann.answer(1, answered).number == 1
    assert ann.answer(-1).undo(undone).number == 2
    assert survey.stored()[1:] == [(ann.user, *names, -1)]
    assert ann.undo().undo().undo().number == 0
    assert survey.stored() == []


def test_links_cookies_and_open_questions_outlive_the_server(launch, flats, store_url):
    first = launch(flats, store=store_url)
    ann = first.visitor().start().answer()
    names, ticket = ann.names, ann.ticket
    second = launch(flats[::-1], store=store_url, instructions="New words.")
    assert ann.link.path == second.visitor().link.path
    assert first.organiser.link.fragment == second.organiser.link.fragment
    ann.link = second.visitor().link
    assert not ann.go().answer(-1, ticket).was_stale
    assert second.stored()[1:] == [(ann.user, *names, -1)]


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (lambda flats: {"table": flats.assign(rent=flats.rent + 1)}, "the options"),
        (lambda flats: {"table": flats[1:]}, "the options"),
        (lambda flats: {"table": flats, "question": "Which is larger?"}, "the question"),
        (lambda flats: {"table": flats, "answers": "ties"}, "the answers allowed"),
        (lambda flats: {"table": flats, "display": {"hide_names": True}}, "whether names"),
    ],
)
def test_a_study_with_answers_cannot_be_changed(launch, flats, change, named):
    first = launch(flats)
    ann = first.visitor().start().answer()
    with pytest.raises(ValueError, match=f"1 answer in .* changed: {named}"):
        launch(**change(flats))
    other = launch(**change(flats), name="other")
    assert other.visitor().call(ann.link.path).status == 404
    assert other.visitor().call("undo", {"ticket": ann.ticket}, cookie=ann.cookie).status == 403
    assert other.stored() == []


def test_a_study_without_answers_may_change_and_keeps_its_link(launch, flats):
    ann = launch(flats).visitor().start()
    changed = launch(flats.assign(name=flats["name"] + " 2"))
    ann.link = ann.link._replace(netloc=changed.visitor().link.netloc)
    assert ann.answer().was_stale
    assert changed.stored() == []


def test_pairs_are_pooled_and_sides_are_balanced(launch, flats):
    survey = launch(flats[["name"]])
    people = [survey.visitor().start() for _ in range(20)]
    assert len({name for each in people for name in each.names}) == 40
    for _ in range(4):
        for each in people:
            each.answer(1 if each.names[0] < each.names[1] else -1)
    left, right = (Counter(row[side] for row in survey.stored()) for side in (1, 2))
    assert max(abs(left[name] - right[name]) for name in flats["name"]) <= 2


def test_an_undone_or_erased_answer_leaves_the_pool(launch, flats):
    survey = launch(flats[:3], questions=10)
    ann = survey.visitor().start().answer().answer().answer()
    assert "Thank you" in ann.html
    pool = survey._chooser._study
    assert pool.pairs_left(ann.undo().user) == 1
    survey.store.erase(ann.user)
    assert ann.go().number == 0
    assert pool.pairs_left(ann.user) == 3


def test_nobody_answers_as_someone_else(launch, flats):
    survey = launch(flats)
    ann, bo = survey.visitor().start().answer(), survey.visitor().start().answer()
    assert bo.answer(1, ann.ticket).was_stale
    assert bo.undo(ann.ticket).number == 1
    claim, _, _ = ann.cookie.partition(".")
    for cookie in ("", claim, f"{claim}.{bo.cookie.partition('.')[2]}", "participant=\xe9.\xe9"):
        body = {"ticket": ann.ticket, "grade": 1}
        assert survey.visitor().call("answer", body, cookie=cookie).status == 403
    assert bo.call("join", {"invitation": bo.cookie.partition("=")[2]}).status == 403
    assert len(survey.stored()) == 2


def test_invited_only_admits_by_personal_link(launch, flats):
    survey = launch(flats, invited_only=True)
    assert survey.visitor().call("start", {}).status == 403
    link = survey.organiser.invite("Zoë 7")
    Visitor(link).start().answer()
    assert Visitor(link).start().number == 1
    assert survey.stored()[0][0] == "Zoë 7"


@pytest.mark.parametrize(
    ("answers", "allowed"),
    [("forced", [-1, 1]), ("ties", [-1, 0, 1]), ("grades", [-2, -1, 0, 1, 2])],
)
def test_only_the_allowed_answers_count(launch, flats, answers, allowed):
    ann = launch(flats, answers=answers).visitor().start()
    tried = [*range(-3, 4), None, True, 1.5, "1"]
    statuses = [ann.call("answer", {"ticket": "", "grade": grade}).status for grade in tried]
    assert [g for g, status in zip(tried, statuses, strict=True) if status != 422] == allowed


def test_rates_and_sizes_are_limited(launch, flats, monkeypatch):
    monkeypatch.setattr(limits, "ACTIONS", (2, 0.001))
    monkeypatch.setattr(limits, "ARRIVALS", (2, 0.001))
    survey = launch(flats)
    ann, bo = survey.visitor().start().answer().answer(), survey.visitor().start()
    assert ann.call("undo", {"ticket": ann.ticket}).status == 429
    assert survey.visitor().call("start", {}).status == 429
    assert bo.call("undo", {"ticket": "x" * limits.MAX_BODY}).status == 413
    assert bo.answer().number == 1


def test_a_bucket_refills():
    now = 0.0
    limit = limits.RateLimit(1, 0.5, lambda: now)
    limit.spend("ann")
    with pytest.raises(HTTPException) as refusal:
        limit.spend("ann")
    assert refusal.value.headers == {"Retry-After": "2"}
    now = 2.0
    limit.spend("ann")
