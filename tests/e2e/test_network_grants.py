"""What approving a command would grant. Nothing here runs the command."""

import json

import pytest

REMOTES = """[remote "origin"]
url = https://fetch.test/a.git
pushurl = work:a.git
[remote "short"]
url = hub:b.git
[url "https://hub.test:8443/"]
insteadOf = hub:
"""
MODULES = '[submodule "a"]\nurl = ../a.git\n[submodule "b"]\nurl = https://module.test/b.git\n'
SSH = "Match exec true\n Port 9\nHost w* !web\n HostName %h.test\n Port 2200\n"
GIT = {".git/HEAD": "ref: refs/heads/main\n", ".git/config": REMOTES, "~/.ssh/config": SSH}
NPMRC = {"~/.npmrc": "registry=https://user.test/\n@a:registry = https://scope.test/\n"}
PIP = "[global]\nindex-url = https://u:p@a.test/simple\nextra-index-url =\n  https://b.test\n  https://c.test\n"
UV = '[[tool.uv.index]]\nurl = "https://a.test"\ndefault = true\n[[tool.uv.index]]\nurl = "https://b.test"\n'

# The code, the files, and the grants; "?" is a host that is not known.
CASES = [
    ("curl https://a.test/x", {}, "a.test:443"),
    ("curl a.test", {}, "a.test:443 a.test:80"),
    ("curl http://a.test:8080", {}, "a.test:8080"),
    ('curl "https://a.test:$PORT/"', {}, "a.test"),
    ("nc ::1 80; curl http://localhost:8000", {}, ""),
    ("ssh work true", GIT, "ssh work.test:2200"),
    ("ssh -p 23 web true", GIT, "ssh web:23"),
    ("rsync -e 'ssh -p 23' a work:", GIT, "ssh work.test:23"),
    ("git fetch", GIT, "fetch.test:443"),
    ("git push", GIT, "ssh work.test:2200"),
    ("git fetch --all", GIT, "fetch.test:443 hub.test:8443"),
    ("git pull", {**GIT, ".git/config": REMOTES + '[branch "main"]\nremote = short\n'}, "hub.test:8443"),
    ("git remote prune short", GIT, "hub.test:8443"),
    ("git submodule update --init", {**GIT, ".gitmodules": MODULES}, "fetch.test:443 module.test:443"),
    ("git fetch nobody", GIT, "?"),
    ("git remote add new https://new.test/a && git push new", GIT, "new.test:443"),
    ("git clone git@a.test:2024/a.git", {}, "a.test:22 ssh"),
    ("npm install", NPMRC, "scope.test:443 user.test:443"),
    ("npm ci", {**NPMRC, ".npmrc": "registry=https://project.test"}, "project.test:443 scope.test:443"),
    ("echo registry=https://new.test > .npmrc; pnpm install", {}, "new.test:443"),
    ("npm_config_registry=https://variable.test npm i", NPMRC, "scope.test:443 variable.test:443"),
    ("npm i --registry=http://127.0.0.1:4873", {}, "localhost:4873"),
    ('npm i --registry "$R"', {}, "?"),
    ("yarn install", {".yarnrc.yml": 'npmRegistryServer: "https://a.test"\n'}, "a.test:443"),
    ("pip install x", {"~/.pip/pip.conf": PIP}, "a.test:443 b.test:443 c.test:443"),
    (
        "pip install -r r.txt",
        {"r.txt": "-i https://a.test\nx @ git+https://b.test/x # https://c.test"},
        "a.test:443 b.test:443",
    ),
    ("uv sync", {"pyproject.toml": UV}, "a.test:443 b.test:443"),
    ("go mod download", {"~/.config/go/env": "GOPROXY=https://a.test,direct\n"}, "a.test:443"),
    ("cargo fetch", {".cargo/config.toml": '[source.m]\nregistry = "sparse+https://a.test/"'}, "a.test:443"),
    ("cargo fetch", {".cargo/config.toml": "[broken"}, "?"),
    (
        "conda install x",
        {"~/.condarc": "channel_alias: https://a.test\nchannels:\n  - https://b.test/c\n"},
        "a.test:443 b.test:443",
    ),
    ("gem fetch x", {"~/.gemrc": "---\n:sources:\n- https://a.test/\n"}, "a.test:443"),
    ("bundle install", {"Gemfile": "source 'https://a.test'\n"}, "a.test:443"),
    ("GH_HOST=forge.test gh pr list", {}, "forge.test:443"),
]


def grants(box, code, *flags):
    """Asks an approver that keeps the request and says no."""
    if box.check(code, *flags)["verdict"] == "allow":
        return ""
    approver = box.write(box.home / "refuse", '#!/bin/sh\n/bin/cat > "$0.json"\nexit 1\n', 0o755)
    assert box.run(code, *flags, "--approve", f"cmd:{approver}")["status"] == "declined"
    request = json.loads(approver.with_suffix(".json").read_text())
    is_unknown = any("approving grants none" in each["message"] for each in request["check"]["findings"])
    return " ".join(sorted([grant["target"] for grant in request["grants"]] + ["?"] * is_unknown))


@pytest.mark.parametrize(("code", "files", "expected"), CASES)
def test_grants(box, code, files, expected):
    for name, text in files.items():
        box.write(name.replace("~", str(box.home)), text)
    assert grants(box, code) == expected


@pytest.mark.parametrize(
    ("entry", "url", "is_granted"),
    [
        ("a.test", "https://a.test:8443", True),
        ("a.test:443", "https://a.test", True),
        ("a.test:443", "a.test", False),
        ("*.a.test", "https://x.y.a.test", True),
        ("*.a.test", "https://a.test", False),
        ("*.a.test", "https://xa.test", False),
    ],
)
def test_a_policy_line_spares_the_question(box, entry, url, is_granted):
    assert (grants(box, f"curl {url}", "--allow-host", entry) == "") == is_granted


def test_the_default_registry_comes_from_the_installation(box):
    root = box.home / "npm"
    definition = "registry: new Definition('registry', {\n  default: 'https://built-in.test/',\n"
    box.write(root / "node_modules/@npmcli/config/lib/definitions/definitions.js", definition)
    box.write(root / "bin/npm", "", 0o755)
    box.write(root / "bin/python3", "", 0o755)
    index = 'Main = PackageIndex("https://index.test/", file_storage_domain="files.test")\n'
    box.write(root / "lib/python3.11/site-packages/pip/_internal/models/index.py", index)
    box.env |= {"PATH": str(root / "bin")}
    assert grants(box, "npm install") == "built-in.test:443"
    assert grants(box, "uv add x") == "files.test:443 index.test:443"


def test_a_committed_env_file_is_still_a_secret(box):
    assert [each["rule"] for each in box.check("git show HEAD:.env")["findings"]] == ["fs.read-secret-file"]
    assert box.check("git show HEAD:.env.example HEAD:src/a.c")["verdict"] == "allow"
