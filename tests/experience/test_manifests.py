"""What projects declare, and which names that lets an installer have."""

import pytest

from toedac.experience.fixes.installers import needs_a_word
from toedac.experience.manifests import vouches_for
from toedac.experience.manifests.node import NodeProject
from toedac.experience.manifests.python import MANIFESTS, PythonProject


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def declared(folder):
    return {str(d): [str(r) for r in d.requirements] for d in PythonProject(folder).lists}


@pytest.mark.parametrize(
    ("file", "content", "expected"),
    [
        (
            "pyproject.toml",
            "[project]\nname = 'App'\ndependencies = ['a']\n"
            "optional-dependencies = {x = ['b', 'app[test]'], test = ['app[x]', 'c']}",
            {
                "pyproject.toml": ["a"],
                'the extra "x" of pyproject.toml': ["b", "c", "b"],
                'the extra "test" of pyproject.toml': ["c", "b", "c"],
            },
        ),
        (
            "pyproject.toml",
            "[dependency-groups]\nall = ['a', {include-group = 'ALL'}, {include-group = 'gone'}]",
            {'the group "all" of pyproject.toml': ["a"]},
        ),
        (
            "pyproject.toml",
            "[tool.poetry.dev-dependencies]\na = '^0.2.3'\nb = '~1.2'\nc = '*'\nd = '1.4'\n"
            "e = {version = '^1 || ^2', extras = ['x']}\nf = {version = '1', python = '<3'}",
            {
                'the group "dev" of pyproject.toml': [
                    *("a<0.3,>=0.2.3", "b<1.3,>=1.2", "c", "d==1.4", "e[x]<3,>=2"),
                ]
            },
        ),
        (
            "Pipfile",
            "[dev-packages]\na = '*'\nb = {version = '>=2'}",
            {'the group "dev-packages" of Pipfile': ["a", "b>=2"]},
        ),
        (
            "setup.py",
            "import sys\nsys.exit('never run')\nBASE = ['a']\nT = BASE + ['b']\n"
            "setup(install_requires=computed(), extras_require=dict(test=[*T, 'c']))",
            {'the extra "test" of setup.py': ["a", "b", "c"]},
        ),
        (
            "setup.cfg",
            "[options.extras_require]\ntesting =\n  a >= 1  # 100% needed\n  # not b\n",
            {'the extra "testing" of setup.cfg': ["a>=1"]},
        ),
        (
            "PKG-INFO",
            "Name: app\nRequires-Dist: a; os_name == 'posix' and extra == 'test'\n\n"
            "Requires-Dist: b",
            {'the extra "test" of PKG-INFO': ['a; os_name == "posix"']},
        ),
        (
            "tox.ini",
            "[base]\ndeps = a\n[testenv]\ndeps =\n {[base]deps}\n !old: b\n old: c==1\n",
            {'the environment "testenv" of tox.ini': ["a", "b"], "tox.ini": ["c"]},
        ),
        (
            "hatch.toml",
            "[envs.default]\ndependencies = ['a']\n[envs.test]\nextra-dependencies = ['b']",
            {
                'the environment "default" of hatch.toml': ["a"],
                'the environment "test" of hatch.toml': ["a", "b"],
            },
        ),
        (
            "noxfile.py",
            "def tests(session):\n    session.install('-e', '.', '-c', 'pins', 'a', other)",
            {'the environment "tests" of noxfile.py': ["a"]},
        ),
        (
            "requirements/test.txt",
            "-r test.txt\na==1 \\\n  --hash=sha256:00\n--pre\n./vendor/b\nc; python_version < '3'",
            {"requirements/test.txt": ["a==1"]},
        ),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_lists_are_read_however_they_were_saved(tmp_path, file, content, expected, encoding):
    saved = content if encoding == "utf-8" else content.replace("\n", "\r\n")
    assert declared(write(tmp_path, {file: saved.encode(encoding)})) == expected


@pytest.mark.parametrize(
    "content",
    [
        b"\xff\x00[[[ = {",
        b"[" * 5000,
        b"project = 1\ndependency-groups = {a = 1, b = [2, {include-group = 3}]}\n"
        b"tool = {poetry = {dependencies = {a = [[]], b = '^'}, group = {c = 1}},"
        b" hatch = {envs = {a = 1}}}",
        b'{"name": 1, "dependencies": [], "scripts": null, "packages": {"": 3}}',
    ],
)
def test_a_malformed_manifest_hides_no_other(tmp_path, content):
    names = [*MANIFESTS, "noxfile.py", "package.json"]
    write(tmp_path, dict.fromkeys([*names, "package-lock.json"], content))
    write(tmp_path, {"requirements.txt": "kept\n"})
    assert "kept" in PythonProject(tmp_path).names
    assert NodeProject(tmp_path, tmp_path).declared == {}


@pytest.fixture
def workspace(tmp_path):
    files = {
        "pyproject.toml": "[project]\nname = 'mock'\ndependencies = ['Left_Pad', 'inhouse']\n"
        "[tool.uv.sources]\ninhouse = {workspace = true}",
        "requirements.txt": "six @ https://example.org/six.zip\n",
        "requirements-work.txt": "--index-url https://example.org/simple\nsecret\n",
        "package.json": '{"dependencies": {"right-pad": "^1", "ours": "file:../ours"}}',
    }
    return write(tmp_path, files)


def test_a_name_is_vouched_for_only_in_the_registry_that_the_project_takes_it_from(workspace):
    names = ["left-pad", "right-pad", "pytest", "mocha", "stranger"]
    names += ["inhouse", "six", "secret", "ours", "mock"]
    assert [n for n in names if vouches_for("python", n, workspace)] == ["left-pad", "pytest"]
    assert [n for n in names if vouches_for("npm", n, workspace)] == ["right-pad", "mocha"]
    assert vouches_for("python", "pytest", None)
    assert not vouches_for("python", "left-pad", None)


@pytest.mark.parametrize(
    ("template", "module", "asks"),
    [
        (".venv/bin/python -m pip install {module}", "left_pad", False),
        ("uv add {module}", "pytest", False),
        ("npm install {module}", "right-pad", False),
        ("pip install {module}", "right-pad", True),
        ("pip install {module}", "yaml", True),
        ("pip install python-{module}", "pytest", True),
        ("pip install x && npm install {module}", "left-pad", True),
        ("apt-get install pip {module}", "pytest", True),
        ("pip install ./vendor/{module}", "stranger", False),
        ("touch {module}.py", "stranger", False),
    ],
)
def test_a_template_gives_an_installer_no_name_that_only_the_error_has(
    workspace, template, module, asks
):
    assert needs_a_word(template, {"module": module}, str(workspace)) is asks
