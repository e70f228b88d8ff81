import pytest

from pleach.settings import config_edits, sources


@pytest.mark.parametrize("mode", [0o600, 0o640])
def test_an_edit_keeps_the_permissions_of_linked_settings(tmp_path, monkeypatch, mode):
    monkeypatch.setenv("PLEACH_HOME", str(tmp_path))
    real = tmp_path / "dotfile.toml"
    real.write_text("jobs = 2\n")
    real.chmod(mode)
    (tmp_path / "config.toml").symlink_to(real)
    config_edits.update({"jobs": 3})
    assert (sources.of_user().jobs, real.stat().st_mode & 0o777) == (3, mode)
