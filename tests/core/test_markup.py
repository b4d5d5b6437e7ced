import pytest
from hypothesis import given
from hypothesis import strategies as st

from threadtone import ThreadtoneError
from threadtone.core.markup import bbcode_to_text, html_to_text, markdown_to_text
from threadtone.core.skipped import skipped_ranges


@pytest.mark.parametrize(
    ("markdown", "text"),
    [
        ("**so** _good_ &amp; cheap", "so good & cheap"),
        ("# Verdict\n\n* one\n* two", "Verdict\n\n- one\n- two"),
        ("3. three\n4. four", "3. three\n4. four"),
        (">bad\n>> worse\n\nNo.", "> bad\n>\n> > worse\n\nNo."),
        ("run `rm  x`", "run `rm x`"),
        ("    if a:\n      b", "```\nif a:\n  b\n```"),
        ("[docs](https://example.com/a_b)", "docs (https://example.com/a_b)"),
        ("[https://example.com/a](https://example.com/a)", "https://example.com/a"),
        ("<think> is a tag, </s> too", "<think> is a tag, </s> too"),
        ("[edit]: typo", "[edit]: typo"),
        ("~~great~~ fine", "~~great~~ fine"),
        ("a|b\n-|-\n1|2", "a | b\n1 | 2"),
        ("one\r\ntwo\n\n&#x200B;\n\nthree", "one\ntwo\n\nthree"),
        ("真好[doge]", "真好[doge]"),
    ],
)
def test_markdown_becomes_what_a_reader_sees(markdown, text):
    assert markdown_to_text(markdown) == text


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("one<p>two<br>three &#x27;x&#x27;", "one\n\ntwo\nthree 'x'"),
        ("<blockquote>bad</blockquote>No.<script>x()</script>", "> bad\n\nNo."),
        ('<a href="https://example.com/long/path">example.com/lo...</a>', "https://example.com/long/path"),
        ('<a href="https://example.com/tags/tea">#tea</a>', "#tea"),
    ],
)
def test_html_becomes_what_a_reader_sees(html, text):
    assert html_to_text(html) == text


def test_quotes_code_and_links_stay_recognisable():
    text = markdown_to_text(">awful\n\nGood, `bad` [here](https://example.com/worst)\n\n    terrible")
    skipped = [text[start:end] for start, end in skipped_ranges(text)]
    assert skipped == ["> awful", "`bad`", "https://example.com/worst", "```\nterrible\n```"]


@pytest.mark.parametrize(("convert", "opening"), [(markdown_to_text, ">"), (html_to_text, "<div>")])
def test_deep_nesting_is_refused_rather_than_cut(convert, opening):
    with pytest.raises(ThreadtoneError, match="nested"):
        convert(opening * 2_000 + "deep")


@pytest.mark.parametrize(
    ("convert", "piece"),
    [*((markdown_to_text, piece) for piece in ("[", "![", "*a ", "- a\n", "|a\n")), (html_to_text, "<ul><li>")],
)
def test_a_flood_of_marks_is_refused_before_it_is_parsed(convert, piece):
    with pytest.raises(ThreadtoneError, match=r"its markup has [\d,]+ .* past the limit"):
        convert(piece * (199_000 // len(piece)))


@given(
    st.lists(st.sampled_from(["*", "_", "> ", "\n", "\n\n", "`", "- ", "    ", "#", " ", "~~", "word"]), max_size=25)
)
def test_markdown_loses_no_word(pieces):
    markdown = "".join(pieces)
    assert markdown_to_text(markdown).count("word") == markdown.count("word")


def test_bbcode_keeps_quotes_lists_and_what_is_no_tag():
    code = "[h1]Pots[/h1]I <3 [b]it[/b] [doge]\n[olist][*]lid[*]spout[/olist][quote=a]slow[/quote]"
    assert bbcode_to_text(code) == "Pots\n\nI <3 it [doge]\n\n1. lid\n2. spout\n\n> slow"
