import subprocess

from toedac.projects import project_name


def test_a_worktree_is_its_repositorys_project(tmp_path):
    script = """
        git init -q shop && mkdir plain shop/src
        git -C shop -c user.name=a -c user.email=a@example.org commit -q --allow-empty -m first
        git -C shop worktree add -q ../feature && mkdir feature/src
        git clone -q --bare shop store.git && git -C store.git worktree add -q ../of-bare
        git init -q --separate-git-dir apart.git own
    """
    subprocess.run(["sh", "-ec", script], cwd=tmp_path, check=True)
    names = {"shop/src": "shop", "feature/src": "shop", "of-bare": "store", "own": "own"}
    names["plain"] = "plain"
    assert {folder: project_name(tmp_path / folder) for folder in names} == names
