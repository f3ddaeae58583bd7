"""Files as editors save them get the verdict of what would really run, or a message that names the cause."""

import json

import pytest

BOM = b"\xef\xbb\xbf"
PYTHON = "# café\nif True:\n    import os\n"
POLICY = '# café\nversion = 1\n[commands]\ndeny = ["make"]\n'
BATCH = '{"id": "é", "code": "rm -rf src"}\n{"id": 2, "code": "ls"}\n'

READABLE = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom": lambda text: BOM + text.encode(),
    "no-final-newline": lambda text: text.rstrip("\n").encode(),
}
UTF16 = ["utf-16", "utf-16-le", "utf-16-be"]


def check_file(box, name, content, *flags):
    box.write(name, content)
    return box.json("check", "--json", *flags, name)


@pytest.mark.parametrize(
    "content", [b"printf '<%s>' a\r\n", b"printf '<%s>' a", b"printf '<%s>' caf\xe9\n", b"printf '<%s>' a\rb\r"]
)
def test_the_arguments_are_those_that_bash_passes(box, content):
    [effect] = check_file(box, "job.sh", content)["effects"]
    printed = box.call("bash", "job.sh").stdout.decode(errors="replace")
    assert "".join(f"<{word}>" for word in effect["argv"][2:]) == printed


@pytest.mark.parametrize(
    ("content", "parts"),
    [
        (b"ls\nls\r\n", ["job.sh", "CRLF", "line 2"]),
        (b"rm -rf ~\r\n", ["CRLF", "would be deny [fs.wipe]"]),
        (b"git reset --hard\r\n", ["CRLF", "would be ask"]),
        (b"if true; then\r\n  ls\r\nfi\r\n", ["CRLF", "why it does not parse"]),
        (b"# tidy\rrm -rf src\r", ["bare CR", "would be ask"]),
        (b"ls\nrm\xc2\xa0-rf src\n", ["no-break spaces", "line 2", "would be ask"]),
        (BOM + b"rm -rf src\n", ["byte order mark", "would be ask"]),
    ],
)
def test_bash_that_is_not_what_it_seems_gets_a_notice(box, content, parts):
    [notice] = check_file(box, "job.sh", content)["notices"]
    assert all(part in notice for part in parts)
    assert notice.encode() in box.stockade("check", "job.sh").stderr


def test_a_run_and_a_batch_get_the_notice_too(box):
    result = box.run("true\r\n")
    assert result["exit_code"] == 127 and "CRLF" in result["notices"][0]
    assert "CRLF" in box.json("check", "--batch", stdin=rb'{"code": "ls\r\n"}')["notices"][0]


@pytest.mark.parametrize(
    "content",
    [b"rm -rf src", b"echo '1\xc2\xa0kg'; rm -rf src", b"# caf\xe9\nrm -rf src\n", b"printf '\r'\nrm -rf src\n"],
)
def test_other_bash_is_judged_without_a_notice(box, content):
    answer = check_file(box, "job.sh", content)
    assert (answer["findings"][0]["rule"], answer["notices"]) == ("fs.delete-recursive", [])


@pytest.mark.parametrize("form", READABLE)
@pytest.mark.parametrize("name", ["job", "JOB.PY"])
def test_python_reads_the_same_in_every_form(box, form, name):
    first_line = "#!/usr/bin/env python3\n" if name == "job" else "\n"
    answer = check_file(box, name, READABLE[form](first_line + PYTHON))
    [finding] = answer["findings"]
    assert (finding["rule"], finding["span"]["line"], answer["notices"]) == ("python.import", 4, [])


def test_a_byte_order_mark_takes_no_column(box):
    plain, marked = (check_file(box, "job.py", mark + b"import os")["findings"][0]["span"] for mark in (b"", BOM))
    assert (marked["column"], marked["start"]) == (plain["column"], plain["start"] + len(BOM))


@pytest.mark.parametrize("first_line", ["", "# coding: latin-1\n"])
def test_python_in_latin_1_is_not_allowed_and_says_why(box, first_line):
    [finding] = check_file(box, "job.py", (first_line + "print('café')\n").encode("latin-1"))["findings"]
    assert finding["rule"] == "python.unparsed" and "UTF-8" in finding["message"]


@pytest.mark.parametrize("encoding", UTF16)
@pytest.mark.parametrize("name", ["job.sh", "job.py"])
def test_code_in_utf_16_is_refused(box, name, encoding):
    error = check_file(box, name, "x=1\nx=2\n".encode(encoding))["error"]
    assert name in error and "UTF-16" in error


@pytest.mark.parametrize("form", READABLE)
def test_a_policy_reads_the_same_in_every_form(box, form):
    box.write("stockade.toml", READABLE[form](POLICY))
    assert box.check("make", "--explain")["findings"][0]["decided_by"].endswith("stockade.toml:4")


@pytest.mark.parametrize("encoding", [*UTF16, "latin-1"])
def test_a_policy_in_another_encoding_is_refused(box, encoding):
    box.write("stockade.toml", POLICY.encode(encoding))
    error = box.check("make")["error"]
    assert "stockade.toml:1" in error and ("Latin-1" if encoding == "latin-1" else "UTF-16") in error


def batch_answers(box, content):
    return [json.loads(line) for line in box.stockade("check", "--batch", stdin=content).stdout.splitlines()]


@pytest.mark.parametrize("form", READABLE)
def test_a_batch_reads_the_same_in_every_form(box, form):
    answers = batch_answers(box, READABLE[form](BATCH))
    assert [(answer["id"], answer["verdict"]) for answer in answers] == [("é", "ask"), (2, "allow")]


@pytest.mark.parametrize(
    ("content", "cause"),
    [*((BATCH.encode(name), "UTF-16") for name in UTF16), (BATCH.replace("\n", "\r").encode(), "CR")],
)
def test_a_batch_that_cannot_be_read_says_why(box, content, cause):
    answers = batch_answers(box, content)
    assert answers and all(cause in answer["error"] for answer in answers)
