import logging
from types import SimpleNamespace

import local_scripts


def test_without_npm_the_build_goes_on_and_says_so(tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("PATH", "")
    config = SimpleNamespace(html_static_path=[])
    with caplog.at_level(logging.INFO):
        local_scripts.use_local_scripts(
            SimpleNamespace(outdir=tmp_path / "html"), config
        )
    (record,) = caplog.records
    assert (record.levelname, config.html_static_path) == ("INFO", [])
    assert "will use CDNs" in record.getMessage()
