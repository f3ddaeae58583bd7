"""SSH and signed commits: the user's agent is lent, and the keys stay outside."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from servers import PINS, free_port, is_listening, running

APPROVE = ["--approve", "all"]
SSHD = "/usr/sbin/sshd"


def shell(box, code):
    done = box.call("sh", "-ec", code)
    assert done.returncode == 0, done
    return done.stdout.decode()


@pytest.fixture(autouse=True)
def repository(box):
    shell(box, "git config --global user.name A; git config --global user.email a@api.test")
    shell(box, "git init -b main; git commit --allow-empty -m one")


@pytest.fixture(params=["tmp", "beside the keys"])
def agent(box, request):
    shell(box, "mkdir ~/.ssh; ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/id_ed25519")
    with tempfile.TemporaryDirectory(dir="/tmp" if request.param == "tmp" else box.home / ".ssh") as folder:
        socket = Path(folder, "agent")
        box.env["SSH_AUTH_SOCK"] = str(socket)
        with running(box.spawn("ssh-agent", "-D", "-a", socket, stdout=subprocess.DEVNULL), socket.exists):
            shell(box, "ssh-add ~/.ssh/id_ed25519")
            yield


@pytest.fixture
def sshd(box, agent):
    """The port of a server that ~/.ssh/config calls "forge"."""
    if not os.path.exists(SSHD):
        pytest.skip("sshd is not installed")
    if os.geteuid() == 0:
        os.makedirs("/run/sshd", mode=0o755, exist_ok=True)  # Root's sshd does not start without it.
    port = free_port()
    key = shell(box, "ssh-keygen -q -t ed25519 -N '' -f ~/host_key; cat ~/host_key.pub")
    box.write(box.home / ".ssh/known_hosts", f"[api.test]:{port} {key}")
    box.write(box.home / ".ssh/config", "Include hosts/*\n")
    alias = f"Host forge\n HostName api.test\n Port {port}\n IdentityFile ~/.ssh/id_ed25519\n"
    box.write(box.home / ".ssh/hosts/forge", alias)
    settings = f"""ListenAddress 127.0.0.1:{port}
        HostKey {box.home}/host_key
        AuthorizedKeysFile {box.home}/.ssh/id_ed25519.pub
        AuthenticationMethods publickey
        Subsystem sftp internal-sftp
        StrictModes no
        UsePAM yes
        PidFile none"""
    server = box.spawn(SSHD, "-D", "-e", "-f", box.write(box.home / "sshd_config", settings))
    with running(server, lambda: is_listening(port)):
        yield port


def test_an_approved_push_works_without_the_keys(box, sshd):
    shell(box, "git init --bare -b main ~/repo.git; git remote add origin forge:$HOME/repo.git")
    box.write("Makefile", "all:\n\t@cat ~/.ssh/id_ed25519 || echo hidden\n")
    result = box.run("git push -q origin main && make -s", *box.policy(PINS), *APPROVE)
    assert result["stdout"] == "hidden\n", result["stderr"]
    assert shell(box, "git -C ~/repo.git log --format=%s") == "one\n"


@pytest.mark.parametrize("agent", ["tmp"], indirect=True)
@pytest.mark.parametrize("code", ["scp a forge:{}", "rsync a forge:{}", "ssh forge 'cat > {}' < a"])
def test_files_are_copied(box, sshd, code):
    if not shutil.which(code.split()[0]):
        pytest.skip("the program is not installed")
    box.write("a", "text")
    result = box.run(code.format(box.home / "b"), *box.policy(PINS), *APPROVE)
    assert result["exit_code"] == 0, result["stderr"]
    assert (box.home / "b").read_text() == "text"


def test_a_granted_host_does_not_bring_the_agent(box, sshd):
    policy = box.policy(f'{PINS}allow = ["api.test:{sshd}"]')
    assert [each["rule"] for each in box.check("ssh forge true", *policy)["findings"]] == ["secrets.borrow-agent"]
    assert (
        box.run("ssh-add -l || SSH_AUTH_SOCK=$S ssh-add -l", *policy, "--env", f"S={box.env['SSH_AUTH_SOCK']}")[
            "exit_code"
        ]
        == 2
    )
    assert box.run("ssh forge echo in", *policy, "--env", "SSH_AUTH_SOCK")["stdout"] == "in\n"


def signed_subjects(box):
    return shell(box, "git log --format='%G? %s' | sed -n 's/^[GU] //p'").split()


def test_ssh_signing(box, agent):
    shell(box, 'echo "a@api.test $(cat ~/.ssh/id_ed25519.pub)" > ~/signers')
    for setting in ("commit.gpgsign true", "gpg.format ssh", "gpg.ssh.allowedSignersFile ~/signers"):
        shell(box, f"git config --global {setting}")
    shell(box, "git config --global user.signingkey '~/.ssh/id_ed25519'")
    box.write("Makefile", "all:\n\t@git commit --allow-empty -m unseen\n")

    assert box.run("git commit --allow-empty -m two")["status"] == "declined"
    assert "--env SSH_AUTH_SOCK" in box.run("git add . && make -s")["stderr"]
    assert shell(box, "git log --format=%s") == "one\n"
    result = box.run("git commit --allow-empty -m two", *APPROVE)
    assert result["exit_code"] == 0, result["stderr"]
    assert box.run("git add . && make -s", "--env", "SSH_AUTH_SOCK")["exit_code"] == 0
    assert signed_subjects(box) == ["unseen", "two"]


def test_gpg_signing(box):
    if not shutil.which("gpg-agent"):
        pytest.skip("GnuPG is not installed")
    # A home of its own, so that gpg cannot find the real user's agent under /run/user.
    box.env["GNUPGHOME"] = str(box.home / "gnupg")
    shell(box, "mkdir -m 700 ~/gnupg; git config --global commit.gpgsign true")
    try:
        shell(box, "gpg --batch --passphrase '' --quick-generate-key 'A <a@api.test>' ed25519")
        box.write("Makefile", "all:\n\t@git commit --allow-empty -m unseen\n")
        assert "secrets.borrow-agent" in box.run("git add . && make -s")["stderr"]
        result = box.run("git commit --allow-empty -m two", *APPROVE)
        assert result["exit_code"] == 0, result["stderr"]
        assert signed_subjects(box) == ["two"]
    finally:
        box.call("gpgconf", "--kill", "all")
