"""What a page shows of the options, and which files are served."""

import numpy as np
import pandas as pd
import pytest

from prefelicit.service.survey.cards import CardMaker
from prefelicit.service.survey.items import Presentation, SurveyItems
from prefelicit.service.survey.keys import SurveyKeys
from prefelicit.tables.option_names import OptionColumns


def cards(table, folder=None, columns=None, **display):
    items = SurveyItems.of(
        pd.DataFrame(table), columns or OptionColumns(), Presentation(folder, **display)
    )
    return CardMaker(items, SurveyKeys(b"")).pair(*items.labels[:2])


@pytest.fixture
def clips(tmp_path):
    (tmp_path / "clips").mkdir()
    for name in ("secret-one.wav", "secret-two.svg", "unnamed.wav"):
        (tmp_path / "clips" / name).write_bytes(name.encode() * 10)
    files = ["clips/secret-one.wav", "clips/secret-two.svg"]
    return pd.DataFrame({"name": ["secret A", "secret B"], "clip_id": [771, 772], "file": files})


def test_differences_are_marked():
    table = {"name": [*"xyz"], "cost": [2.5, 1.25, 5], "stops": [1, 1, 2], "wait": [np.nan, 3, 4]}
    a, b = cards(table)
    assert [(row.name, row.text, row.excess, row.is_same, row.share) for row in a.rows] == [
        ("Cost", "2.50", "+1.25", False, 0.5),
        ("Stops", "1", "", True, 0.5),
        ("Wait", "not known", "", False, None),
    ]
    assert [row.excess for row in b.rows] == ["", "", ""]


def test_long_text_is_a_passage_in_a_cell_or_a_file(tmp_path):
    essays = [f"Essay {number}. " * 20 for number in (1, 2)]
    for number, essay in enumerate(essays):
        (tmp_path / f"{number}.txt").write_text(essay)
    for table in ({"essay": essays}, {"id": [1, 2], "essay": essays}, {"f": ["0.txt", "1.txt"]}):
        a, _ = cards(table, tmp_path, hide_names="id" in table)
        assert (a.name, a.rows, a.media) == ("", [], [])
        assert [passage.strip() for passage in a.passages] == [essays[0].strip()]


def test_empty_cards_are_refused():
    with pytest.raises(ValueError, match="would show nothing"):
        cards({"name": [*"xy"]}, hide_names=True)


def test_users_text_stays_text(launch):
    markup = '<img src=x onerror="alert(1)">'
    table = pd.DataFrame({"name": [markup, "b"], markup: markup, "long": markup * 5})
    survey = launch(table, question=markup, instructions=markup, name=markup)
    ann = survey.visitor()
    pages = [ann.go().html, ann.start().html]
    ann.go("join", {"invitation": survey.organiser.invite(markup).partition("#")[2]})
    pages += [ann.start().answer().html, survey.organiser.go("overview").html]
    assert all("&lt;img" in page and "<img" not in page for page in pages)
    policy = ann.call().getheader("content-security-policy")
    assert "default-src 'none'" in policy and "unsafe" not in policy


def test_hidden_names_are_in_no_page_address_or_header(launch, clips):
    ann = launch(clips, {"hide_names": True}).visitor().start()
    sent = [ann.go().html, *(str(ann.call(path).headers) for path in ann.media)]
    assert len(sent) == 3
    assert not any(word in text for text in sent for word in ("secret", "clips", "Clip id"))


def test_media_are_served_in_ranges_and_cannot_run(launch, clips):
    ann = launch(clips).visitor().start()
    paths = dict(zip(ann.names, ann.media, strict=True))
    part = ann.call(paths["secret A"], range="bytes=7-9")
    assert (part.status, part.body, part.getheader("content-type")) == (206, b"one", "audio/wav")
    assert ann.call(paths["secret A"], range="bytes=" + "0-1," * 30 + "0-1").status == 416
    drawing = ann.call(paths["secret B"])
    assert drawing.getheader("content-security-policy").startswith("sandbox;")
    assert drawing.getheader("x-content-type-options") == "nosniff"


def test_only_named_files_are_served(launch, clips, tmp_path):
    ann = launch(clips).visitor().start()
    for path in ("media/unnamed.wav", "media/clips/secret-one.wav", "/static/../keys.py", "/"):
        assert ann.call(path).status == 404
    assert ann.call(f"/wrong/{ann.media[0]}").status == 404
    (tmp_path / "clips/secret-one.wav").unlink()
    (tmp_path / "clips/secret-one.wav").symlink_to(tmp_path / "clips/unnamed.wav")
    assert sorted(ann.call(path).status for path in ann.media) == [200, 404]


def test_a_changed_file_changes_the_study(launch, clips, tmp_path):
    launch(clips).visitor().start().answer()
    (tmp_path / "clips/secret-one.wav").write_bytes(b"another sound")
    with pytest.raises(ValueError, match="the options or their files"):
        launch(clips)


@pytest.mark.parametrize(
    ("name", "problem"),
    [
        ("../outside.png", "leads outside"),
        ("link.png", "leads outside"),
        ("absent.png", "is not a file"),
        ("page.html", "cannot be shown"),
        ("https://example.org/a.png", "nothing from other hosts"),
    ],
)
def test_unfit_files_are_refused_by_row(tmp_path, name, problem):
    folder = tmp_path / "study"
    folder.mkdir()
    for path in (tmp_path / "outside.png", folder / "page.html", folder / "good.png"):
        path.touch()
    (folder / "link.png").symlink_to(tmp_path / "outside.png")
    with pytest.raises(ValueError, match=f"'file' in row 1 .*{problem}"):
        cards({"file": ["good.png", name]}, folder, media=["file"])
