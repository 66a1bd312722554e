"""The text of HTML, Word and PDF files."""

import pytest
from PIL import Image
from reportlab.lib.utils import ImageReader
from tests.support import documents as write

pytestmark = pytest.mark.slow

SENTENCE = "The keeper climbed the stairs each evening and lit the lamp before the boats came home."


@pytest.mark.parametrize(
    ("page", "text"),
    [
        ("<p>One\n  line<br>two</p>\n<p>a &amp;&nbsp;b", "One line\ntwo\n\na &\xa0b"),
        ("<title>T</title><style>p{}</style><p>a<script>x</script><!-- c -->b<del>c</del>", "ab"),
        (
            "<h2>A <b>head</b></h2><p><b>x </b>and <em>y</em> <code>z</code>",
            "## A head\n\n**x** and *y* `z`",
        ),
        ("<ol start=3><li>a<ul><li>b<li>c</ul><li value=9>d</ol>", "3. a\n   * b\n   * c\n9. d"),
        ("<p>a</p><script src='a.js'/><p>b</p>", "a\n\nb"),
        ("<ol><li><p>a<li><p>b</ol>", "1. a\n\n2. b"),
        ("<p>Steps:\n1. a\n2. b</p>", "Steps:\n1. a\n2. b"),
        (
            "<pre><code class=language-c>if (a)\n    <i>b</i>;\n</code></pre>",
            "```c\nif (a)\n    b;\n```",
        ),
        ("<style>@media all{.m{white-space:pre-wrap}}</style><div class=m>a\n  b</div>", "a\n  b"),
        ("<div class='whitespace-pre-wrap'>a\nb</div>", "a\nb"),
        ("<p>Hi,<p>&nbsp;<p>Yours,<p>Me", "Hi,\n\nYours,\nMe"),
        ("<b style='font-weight:normal'>a <span style='font-weight:700'>b</span></b>", "a **b**"),
        ("<table><tr><th>a<th>b<tr><td>1<td>2</table>", "| a | b |\n| --- | --- |\n| 1 | 2 |"),
        ("<table><tr><td><p>a<p>b<td>c<tr><td>d</table>", "a\n\nb\n\nc\n\nd"),
    ],
    ids=lambda value: value[:30],
)
def test_html(text_of, page, text):
    assert text_of("a.html", page.encode()) == text


def test_tags_that_are_never_closed(scan):
    deep, too_deep = scan({"a.html": b"<font>" * 2000 + b"a", "b.html": b"<span>" * 20_000 + b"a"})
    assert (deep, too_deep) == ((None, "a"), (None, "error: it is nested too deeply"))


def test_the_encoding_of_html_is_declared_or_named_and_never_guessed(text_of):
    words = "“café”"
    assert text_of("a.htm", f"<meta charset=iso-8859-1>{words}".encode("cp1252")) == words
    assert text_of("a.htm", f"<meta charset=koi8-r>{words}".encode("utf-16")) == words
    assert text_of("a.htm", words.encode("cp1252"), encoding="windows-1252") == words
    assert text_of("a.htm", f'<meta charset="UTF-16">{words}'.encode()) == words
    assert "NUL" in text_of("a.htm", "<p>a".encode("utf-16-le"))
    assert "--encoding" in text_of("a.htm", words.encode("cp1252"))
    assert "has no text" in text_of("a.htm", b"<script>document.write('a')</script>")


def run(text):
    return f"<r><t>{text}</t></r>"


def paragraph(text, settings=""):
    return f"<p><pPr>{settings}</pPr>{run(text)}</p>"


BOX = f"<txbxContent>{paragraph('boxed')}</txbxContent>"


@pytest.mark.parametrize(
    ("body", "text"),
    [
        (
            "<p><r><t>a</t><br/><t>b</t><tab/><t>c</t><noBreakHyphen/><softHyphen/></r></p>",
            "a\nb\tc-",
        ),
        (
            f"<p>{run('a')}<ins>{run('b')}</ins><del><r><delText>c</delText><br/></r></del></p>",
            "ab",
        ),
        (f"<p><moveFrom>{run('a')}</moveFrom>{run('b')}<moveTo>{run('a')}</moveTo></p>", "ba"),
        (paragraph("run ", "<rPr><del/></rPr>") + paragraph("on"), "run on"),
        (f"<p><r><instrText>REF</instrText></r><hyperlink>{run('link')}</hyperlink></p>", "link"),
        (f"<sdt><sdtContent>{paragraph('a')}</sdtContent></sdt>{paragraph('b')}", "a\n\nb"),
        (
            f"<p>{run('an')}<r><Choice>{BOX}</Choice><Fallback>{BOX}</Fallback></r>{run('d')}</p>",
            "and\n\nboxed",
        ),
        (
            f"<tbl><tr><tc>{paragraph('a')}</tc></tr><tr><trPr><del/></trPr><tc>{paragraph('b')}</tc></tr></tbl>",
            "a",
        ),
        (paragraph("•\ta") + paragraph("2.\tb"), "* a\n2. b"),
    ],
    ids=lambda value: value[:30],
)
def test_word(text_of, body, text):
    assert text_of("a.docx", write.word_of_xml(body)) == text


def test_word_counts_its_lists(text_of):
    def level(depth, format, pattern):
        return f'<lvl ilvl="{depth}"><numFmt val="{format}"/><lvlText val="{pattern}"/></lvl>'

    def item(text, list_id, depth=0):
        return paragraph(text, f'<numPr><ilvl val="{depth}"/><numId val="{list_id}"/></numPr>')

    levels = level(0, "decimal", "%1.") + level(1, "lowerLetter", "%2)") + level(2, "bullet", "o")
    restart = '<lvlOverride ilvl="0"><startOverride val="7"/></lvlOverride>'
    numbering = (
        f'<abstractNum abstractNumId="0">{levels}</abstractNum>'
        '<num numId="1"><abstractNumId val="0"/></num>'
        f'<num numId="2"><abstractNumId val="0"/>{restart}</num>'
    )
    items = [(1, 0), (1, 1), (1, 1), (1, 2), (1, 0), (1, 1), (2, 0), (2, 0), (0, 0)]
    document = write.word_of_xml("".join(item("x", *each) for each in items), numbering=numbering)
    expected = "1. x\n   a) x\n   b) x\n      * x\n2. x\n   a) x\n7. x\n8. x\n\nx"
    assert text_of("a.docx", document) == expected


def test_the_notes_of_word_follow_its_body(text_of):
    notes = {kind: paragraph(kind) for kind in ("comments", "footer", "footnotes")}
    document = write.word_of_xml(paragraph("body"), **notes)
    assert text_of("a.docx", document) == "body\n\nfootnotes\n\ncomments\n\nfooter"


def test_html_that_was_exported_within_a_word_file_is_read(parts_of):
    members = {"word/document.xml": "<document/>", "word/chunk.html": "<p>exported"}
    links = {
        "_rels/.rels": [("officeDocument", "/word/document.xml")],
        "word/_rels/document.xml.rels": [("aFChunk", "/word/chunk.html")],
    }
    assert parts_of("a.docx", write.office_file(members, links)) == [("chunk.html", "exported")]


@pytest.mark.parametrize("writer", [write.formatted_word, write.rendered_html, write.typeset_pdf])
def test_formatting_comes_back_as_markdown(text_of, writer):
    text = f"Dear all,\n\n* **First**: {SENTENCE} {SENTENCE}\n* Second\n\nThat is all."
    suffix = {write.formatted_word: "docx", write.rendered_html: "html"}.get(writer, "pdf")
    assert text_of(f"a.{suffix}", writer(text)).removesuffix("\n\nQuarterly report") == text


@pytest.mark.parametrize("columns", [1, 2])
def test_a_paragraph_runs_on_past_headers_and_page_numbers(text_of, columns):
    text = "\n\n".join([" ".join([SENTENCE] * 9)] * 3)
    pdf = write.typeset_pdf(text, (270 * columns, 170), columns, spaceAfter=6)
    assert text_of("a.pdf", pdf) == f"{text}\n\nQuarterly report"


def test_a_hyphen_at_a_lines_end_goes_only_if_the_typesetter_added_it(text_of):
    lines = [
        "The lighthouse stood on a rock, and the people called the light-",
        "house their friend, since on all of that coast it was the best-",
        "known mark.",
    ]
    text = text_of("a.pdf", write.drawn_pdf(lines))
    assert "the lighthouse their" in text and "best-known" in text


def test_ligatures_are_spelled_out(text_of):
    assert text_of("a.pdf", write.plotted_pdf("An oﬃce ﬁle")) == "An office file"


def test_code_keeps_its_lines_and_indents(text_of):
    code = ["def area(width, height):", "    if width < 0:", "        return None", "", "print(1)"]

    def draw(canvas):
        canvas.setFont("Courier-Bold", 10)
        for number, line in enumerate(code):
            canvas.drawString(
                50 + 6 * (len(line) - len(line.lstrip())), 700 - 12 * number, line.strip()
            )

    assert text_of("a.pdf", write.drawn_pdf(draw)) == "\n".join(code)


def test_narrow_prose_in_a_typewriters_font_is_no_code(text_of):
    text = f"{SENTENCE} {SENTENCE}\n\n{SENTENCE}"
    pdf = write.drawn_pdf(write.wrapped(text, 45), initialFontName="Courier")
    assert text_of("a.pdf", pdf) == text


def test_a_turned_page_drawn_bullets_and_form_fields_are_read(text_of):
    def turned(canvas):
        canvas.rotate(90)
        for number, line in enumerate(write.wrapped(SENTENCE, 50)):
            canvas.drawString(50, -100 - 14 * number, line)

    def bulleted(canvas):
        canvas.circle(60, 704, 2, stroke=0, fill=1)
        canvas.drawString(70, 700, "An item")
        canvas.acroForm.textfield(value="Typed in", name="answer", x=50, y=500)

    assert text_of("a.pdf", write.drawn_pdf(turned)) == SENTENCE
    assert text_of("a.pdf", write.drawn_pdf(bulleted)) == "* An item\n\nTyped in"


def scan(canvas):
    canvas.drawImage(ImageReader(Image.new("L", (8, 8))), 0, 0, 595, 842)


def stamped_scan(canvas):
    scan(canvas)
    canvas.drawString(50, 400, "Scanned on a phone")


def test_a_scan_is_an_error(text_of):
    for pages in [scan], [stamped_scan, stamped_scan], [[]]:
        assert text_of("a.pdf", write.drawn_pdf(*pages)).startswith("error: it has no text")


def test_scanned_pages_are_reported_beside_the_text_of_the_others(parts_of):
    pdf = write.drawn_pdf([SENTENCE], scan, stamped_scan, [], scan)
    (_, text), (pages, error) = parts_of("a.pdf", pdf)
    assert text.startswith(SENTENCE) and pages == "pages 2-3, 5" and "OCR" in error


def test_a_scan_that_has_been_through_ocr_is_read(text_of):
    def recognised(canvas):
        scan(canvas)
        lines = canvas.beginText(50, 700)
        lines.setTextRenderMode(3)
        lines.textLines(write.wrapped(f"{SENTENCE} {SENTENCE}", 60))
        canvas.drawText(lines)

    assert text_of("a.pdf", write.drawn_pdf(recognised)) == f"{SENTENCE} {SENTENCE}"
