"""Which repository the built pages link to."""

import subprocess

import pytest
from repository import repository


@pytest.mark.parametrize(
    ("remote", "name"),
    [
        ("https://github.com/owner/my.book.git", "owner/my.book"),
        ("https://token@github.com/owner/book/", "owner/book"),
        ("git@github.com:owner/book.git", "owner/book"),
        ("https://example.org/owner/book", None),
        ("../book", None),
        (None, None),
    ],
)
def test_the_remote_decides_unless_a_workflow_does(remote, name, tmp_path, monkeypatch):
    monkeypatch.delenv("GITHUB_REPOSITORY", raising=False)
    assert repository(tmp_path) is None
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    if remote:
        subprocess.run(
            ["git", "remote", "add", "origin", remote], cwd=tmp_path, check=True
        )
    assert repository(tmp_path) == name
    monkeypatch.setenv("GITHUB_REPOSITORY", "fork/book")
    assert repository(tmp_path) == "fork/book"
