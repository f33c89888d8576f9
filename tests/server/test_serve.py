"""Starting the server, tokens, and signing in."""

import stat

from serving import serving


def test_the_link_signs_a_browser_in_and_the_token_is_kept(project, tmp_path):
    with serving(project) as served:
        browser = served.client()
        response = browser.get(served.link)
        assert (response.status_code, response.headers["location"]) == (303, "/")
        cookie = response.headers["set-cookie"]
        assert "HttpOnly" in cookie and "SameSite=lax" in cookie and served.token not in cookie
        port = served.url.rpartition(":")[2]
        assert f"port {port}: it is taken" in project.toedac("serve", "--port", port, code=5).stderr
    assert stat.S_IMODE((tmp_path / "home/serve.token").stat().st_mode) == 0o600
    assert served.token not in str(project.sql("SELECT * FROM toedac.tokens"))
    with serving(project) as again:
        assert again.token == served.token
