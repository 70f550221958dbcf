"""The pure checks. Nothing here opens a socket."""

import pytest

from actors.world.http.addresses import is_private, shown_url
from actors.world.http.connections import WebError
from actors.world.http.messages import prepare

PRIVATE = """
    127.0.0.1 127.1 2130706433 0x7f.1 0177.0.0.1 0 0.0.0.0 localhost LOCALHOST. app.localhost
    10.0.0.1 172.16.0.1 192.168.1.1 169.254.0.1 100.64.0.1 224.0.0.1 :: ::1 fe80::1%eth0 fd00::1
    fec0::1 ::ffff:127.0.0.1 ::ffff:a00:1 64:ff9b::a00:1 2002:a00:1::
"""
PUBLIC = "1.2.3.4 16909060 172.32.0.1 2a00::1 ::ffff:1.2.3.4 64:ff9b::102:304 localhost.example"


def test_every_spelling_of_a_private_address_is_private():
    assert [host for host in PRIVATE.split() if not is_private(host)] == []
    assert [host for host in PUBLIC.split() if is_private(host)] == []


def test_a_shown_url_keeps_its_query_but_no_credential():
    url = "https://pat:sesame@site.test/a@b?q=cats&author=me&api_key=sesame&sig=sesame#sesame"
    assert shown_url(url) == "https://site.test/a@b?q=cats&author=me&api_key=***&sig=***"


@pytest.mark.parametrize(
    "url", ["", "file:///a", "data:text/plain,a", "http://", "http://a:99999", "http://a:b@[x]"]
)
async def test_only_an_http_url_makes_a_request(url):
    with pytest.raises(WebError, match="not a valid http"):
        await prepare(url)


async def test_a_header_cannot_span_lines():
    with pytest.raises(WebError, match="one line"):
        await prepare("site.test", headers={"a": "b\r\nc: d"})


async def test_credentials_follow_a_redirect_only_within_their_origin():
    request = await prepare("pat@site.test/a", "POST", {"X-Mine": "1", "Accept": "a/b"}, b"data")
    same = request.redirected(307, "https://site.test:443/b")
    assert (same.method, same.body, same.headers) == ("POST", b"data", request.headers)
    assert "authorization" in same.headers
    for location in ("http://site.test/", "https://site.test:444/", "//other.test/"):
        other = request.redirected(302, location)
        assert (other.method, other.body, other.headers) == ("GET", b"", {"accept": "a/b"})
