from slug import slug


def test_words_are_joined():
    assert slug("Hello World") == "hello-world"


def test_punctuation_and_extra_spaces_are_dropped():
    assert slug("  Ready, set...  go! ") == "ready-set-go"
