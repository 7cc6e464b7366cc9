import pytest

from farhand.connectors.kit.proxies import proxy_for
from farhand_bus.errors import FarhandError


def test_the_setting_outranks_the_variables_which_spare_this_computer(monkeypatch):
    def proxy(url, setting=""):
        return proxy_for(url, setting, app="telegram")

    monkeypatch.setattr("os.environ", {"ALL_PROXY": "socks5://all.test:1", "http_proxy": "plain.test:2"})
    assert proxy("https://chat.test") == "socks5://all.test:1"
    assert proxy("http://chat.test") == "http://plain.test:2"
    assert proxy("http://127.0.0.1:8081") is None
    assert proxy("https://chat.test", "http://mine.test:3") == "http://mine.test:3"
    monkeypatch.setattr("os.environ", {"HTTPS_PROXY": "ftp://all.test:1", "NO_PROXY": "chat.test"})
    assert proxy("https://chat.test") is None
    with pytest.raises(FarhandError, match="HTTPS_PROXY variable uses ftp"):
        proxy("https://other.test")
    with pytest.raises(FarhandError, match="not an address"):
        proxy("https://chat.test", "http://mine.test:port")
