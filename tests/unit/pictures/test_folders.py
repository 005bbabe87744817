import pytest

from firstspin.errors import InputError
from firstspin.pictures import picture_files


def folder_of(folder, *names):
    for name in names:
        (folder / name).touch()
    return folder


def test_pictures_are_named_after_their_users(tmp_path):
    names = {"ann": "ann.JPG", "bob.smith": "bob.smith.png", "007": "007.HeIc", "é": "é.jfif"}
    found = picture_files(folder_of(tmp_path, *names.values()))
    assert found == {user: tmp_path / name for user, name in names.items()}


def test_what_else_collects_in_a_folder_is_passed_over(tmp_path):
    (tmp_path / "old.jpg").mkdir()
    folder_of(tmp_path, "ann.jpg", "._ann.jpg", "ann.xmp", "Thumbs.db", ".DS_Store", "LICENSE")
    assert list(picture_files(tmp_path)) == ["ann"]


def test_two_pictures_of_one_user_are_refused(tmp_path):
    with pytest.raises(InputError, match=r"user ann has two pictures .* ann\.jpg and ann\.png"):
        picture_files(folder_of(tmp_path, "ann.jpg", "ann.png"))


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(InputError, match="nowhere is not a folder"):
        picture_files(tmp_path / "nowhere")
