from toedac.server.console.refilling import Submission, refilled

FORM = """<form method="post" action="/go"><input type="hidden" name="row" value="{}">
<input name="goal" value="old" placeholder="a value"><input type="password" name="token">
<input type="checkbox" name="always" value="true"><input type="checkbox" name="dry" checked>
<select name="by"><option value="" selected>Any</option><option value="fix">Fix</option></select>
<textarea name="log">old</textarea></form>"""
PAGE = f'<main id="main">{FORM.format(1)}{FORM.format(2)}</main>'
TYPED = {
    "row": "2",
    "goal": '"<\\1',
    "token": "s3cret",
    "always": "true",
    "by": "fix",
    "log": "\n<",
}


def test_only_the_form_that_was_sent_is_filled_and_never_a_password():
    page = refilled(PAGE, "/here?a=1&b=2", Submission("POST", "/go", [*TYPED.items()]), "no <b>")
    first, second, _ = page.split("</form>")
    assert FORM.format(1).removesuffix("</form>") in first and "refused" not in first
    for part in (
        '<input name="goal" placeholder="a value" value="&quot;&lt;\\1">',
        'name="always" value="true" checked=""><input type="checkbox" name="dry">',
        '<option value="">Any</option><option value="fix" selected="">',
        '<textarea name="log">\n\n&lt;</textarea>',
        ">no &lt;b&gt;</p>",
        'name="_page" value="/here?a=1&amp;b=2"',
    ):
        assert part in second
    assert "s3cret" not in page


def test_the_cause_is_told_if_the_form_has_gone_but_not_for_a_link():
    gone = refilled(PAGE, "/here", Submission("POST", "/other", []), "it is closed")
    assert gone.startswith('<main id="main"><p id="refused"')
    assert refilled(PAGE, "/here", Submission("GET", "/go", [("goal", "x")]), "no") is None
