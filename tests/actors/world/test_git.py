import pytest

from actors.world.git import GitError, run_git, tracked_denied_files
from store.config.deny import DenyList
from tests.kit.files import git


@pytest.fixture
def repository(tmp_path):
    folder = tmp_path / "repository"
    (folder / "sub").mkdir(parents=True)
    for name in ("a.txt", ".env", "sub/b.txt"):
        (folder / name).write_text("one\n")
    git(folder, "init")
    git(folder, "add", ".")
    git(folder, "commit", "-m", "First")
    return folder


def test_no_program_that_the_repository_names_is_started(repository, tmp_path):
    program, mark = repository / ".git/hooks/post-index-change", tmp_path / "ran"
    program.parent.mkdir(exist_ok=True)
    program.write_text(f"#!/bin/sh\ntouch {mark}\n")
    program.chmod(0o755)
    (repository / ".gitattributes").write_text("*.txt filter=Odd.name diff=odd\n")
    keys = "core.fsmonitor core.pager diff.external diff.odd.textconv filter.Odd.name.clean"
    for key in keys.split():
        git(repository, "config", key, str(program))
    git(repository, "config", "filter.Odd.name.required", "true")
    (repository / "a.txt").write_text("two\n")

    assert b" M a.txt" in run_git(repository, "status", "--porcelain")
    assert b"+two" in run_git(repository, "diff")
    assert b"+one" in run_git(repository, "log", "-p")
    assert run_git(repository, "ls-files", "-m") == b"a.txt\n"
    assert not mark.exists()
    git(repository, "status")
    assert mark.exists()


def test_tracked_denied_files_are_found_in_the_whole_repository(repository):
    folder = repository / "sub"
    assert tracked_denied_files(folder, DenyList(["*.pem"], folder, "")) == []
    git(repository, "rm", "--cached", ".env")
    assert tracked_denied_files(folder, DenyList([".env"], folder, "")) == [".env"]


@pytest.mark.parametrize("link", ["symlink_to", "hardlink_to"])
def test_a_tracked_file_is_found_under_a_denied_link(repository, link):
    getattr(repository / "a.pem", link)(repository / ".env")
    assert tracked_denied_files(repository, DenyList(["*.pem"], repository, "")) == [".env"]


def test_a_repository_that_git_cannot_read_is_not_taken_for_clean(repository, tmp_path):
    (repository / ".git/index").write_text("damaged")
    with pytest.raises(GitError):
        tracked_denied_files(repository, DenyList([".env"], repository, ""))
    assert tracked_denied_files(tmp_path, DenyList([".env"], tmp_path, "")) == []


def test_git_gets_no_key(repository, tmp_path, monkeypatch):
    (spy := tmp_path / "git").write_text("#!/bin/sh\n/usr/bin/env\n")
    spy.chmod(0o755)
    monkeypatch.setattr("actors.world.git.git_program", lambda: str(spy))
    seen = run_git(repository, "log", environment={"WORK_LLM": "hush", "HOME": "/a-home"})
    assert b"HOME=/a-home" in seen and b"hush" not in seen
