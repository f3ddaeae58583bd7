"""A grant lets the code do just what it would have done unconfined, also where grants overlap."""

import tempfile

import pytest


@pytest.mark.parametrize("flags", [["--approve", "all"], ["--allow-read", "~/notes/a", "--allow-write", "~/notes"]])
def test_a_file_that_is_also_read_can_be_replaced(box, flags):
    note = box.write(box.home / "notes/a", "old\n")
    assert box.run("sed -i s/old/new/ ~/notes/a && cat ~/notes/a", *flags)["stdout"] == "new\n"
    assert box.run("cat ~/notes/a && rm ~/notes/a", *flags)["exit_code"] == 0
    assert not note.exists()


@pytest.mark.parametrize("opened", ["~/.ssh", "~/.ssh/config"])
@pytest.mark.parametrize("wide", ["--workspace", "--allow-write"])
def test_a_credential_opened_for_reading_stays_read_only(box, wide, opened):
    config = box.write(box.home / ".ssh/config", "mine\n")
    box.write("Makefile", f"all:\n\tcat {config}; echo more >> {config}\n")
    assert box.run("make -s", wide, "~", "--allow-read", opened)["stdout"] == "mine\n"
    assert config.read_text() == "mine\n"

    assert box.run("make -s", wide, "~", "--allow-read", opened, "--allow-write", opened)["exit_code"] == 0
    assert config.read_text() == "mine\nmore\n"


@pytest.mark.parametrize(("target", "copy"), [("notes/new", "notes/new/a"), ("notes", "notes/src/a")])
def test_an_approved_copy_of_a_folder_lands_where_it_was_sent(box, target, copy):
    box.write("src/a", "text")
    (box.home / "notes").mkdir()
    assert box.run(f"cp -r src ~/{target}", "--approve", "all")["exit_code"] == 0
    assert (box.home / copy).read_text() == "text"


def test_a_grant_in_the_hosts_tmp_leaves_nothing_in_the_private_one(box):
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        path = box.write(f"{folder}/data/a.txt", "outside")
        assert box.run(f"cat {path}", "--allow-read", path)["stdout"] == "outside"
        assert box.run("ls -A /tmp")["stdout"] == ""
