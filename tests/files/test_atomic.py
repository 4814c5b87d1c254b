import errno
import os
import sys

import pytest

from prefelicit.files import atomic_write


@pytest.fixture
def path(tmp_path):
    (tmp_path / "file").write_bytes(b"earlier")
    return tmp_path / "file"


def test_ctrl_c_leaves_the_earlier_file_and_nothing_else(path):
    with pytest.raises(KeyboardInterrupt), atomic_write(path) as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert path.read_bytes() == b"earlier"
    assert list(path.parent.iterdir()) == [path]


def test_a_full_disk_names_the_file_and_leaves_it_whole(path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space left") as caught, atomic_write(path) as file:
        file.write(b"later")
    assert caught.value.filename == str(path)
    assert path.read_bytes() == b"earlier"
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.skipif(sys.platform == "win32", reason="needs links and modes")
def test_links_and_permissions_are_kept(path):
    path.chmod(0o600)
    (link := path.with_name("link")).symlink_to(path)
    with atomic_write(link) as file:
        file.write(b"later")
    assert link.is_symlink()
    assert path.read_bytes() == b"later"
    assert path.stat().st_mode & 0o777 == 0o600


def test_a_folder_is_not_replaced(tmp_path):
    with pytest.raises(OSError, match=tmp_path.name), atomic_write(tmp_path):
        pass
