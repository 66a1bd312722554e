"""Writes a text as documents, in the ways that people and their programs do.

Each writer takes Markdown, as a model writes it, and returns a file's bytes.
"""

import html
import io
import re
import textwrap
import zipfile
from email.message import EmailMessage
from email.policy import SMTP

import docx
import pyarrow as pa
import pyarrow.parquet
import xlsxwriter
from reportlab import platypus
from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfgen.canvas import Canvas

ITEM = re.compile(r"(?P<bullet>\* )|\d+\. ")
WORD_NAMESPACE = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
RELATIONSHIPS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def saved(save):
    file = io.BytesIO()
    save(file)
    return file.getvalue()


def inline_html(text):
    return re.sub(r"\*\*(.+?)\*\*", r"<b>\1</b>", html.escape(text, quote=False))


def rendered_html(text):
    """As a chat page shows it, with the source wrapped."""
    blocks = []
    for block in text.split("\n\n"):
        lines = [inline_html(ITEM.sub("", line, 1)) for line in block.split("\n")]
        if not (item := ITEM.match(block)):
            blocks.append(f"<p>{inline_html(block).replace(chr(10), '<br>')}</p>")
        elif item["bullet"]:
            blocks.append(f"<ul><li>{'<li>'.join(lines)}</ul>")
        else:
            blocks.append(f"<ol start={item[0][:-2]}><li><p>{'<li><p>'.join(lines)}</ol>")
    body = "\n".join(textwrap.fill(block, break_on_hyphens=False) for block in blocks)
    return f"<!doctype html><meta charset=utf-8><title>Chat</title>{body}".encode()


def html_of_lines(text):
    """As web mail writes it."""
    return "".join(
        f"<div>{inline_html(line) or '<br>'}</div>" for line in text.split("\n")
    ).encode()


def word_of_lines(text):
    """Pasted as plain text."""
    document = docx.Document()
    for line in text.split("\n"):
        document.add_paragraph(line)
    return saved(document.save)


def formatted_word(text):
    """Pasted with its formatting."""
    document = docx.Document()
    for line in filter(None, text.split("\n")):
        item = ITEM.match(line)
        style = item and ("List Bullet" if item["bullet"] else "List Number")
        paragraph = document.add_paragraph(style=style)
        for index, words in enumerate(line[item.end() if item else 0 :].split("**")):
            paragraph.add_run(words).bold = index % 2 == 1
    return saved(document.save)


def office_file(members, links):
    """A zip in which `links` maps each source's listing to its (type, target) pairs."""

    def listing(pairs):
        rows = (
            f'<Relationship Id="r{number}" Type="{RELATIONSHIPS}/{kind}" Target="{target}"/>'
            for number, (kind, target) in enumerate(pairs)
        )
        return f"<Relationships>{''.join(rows)}</Relationships>"

    def save(file):
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, contents in (members | {n: listing(p) for n, p in links.items()}).items():
                archive.writestr(name, contents)

    return saved(save)


def word_of_xml(body, prolog="", **others):
    """`others` are further members, each under the type of its link."""

    def member(root, contents):
        return f'<{root} xmlns="{WORD_NAMESPACE}" xmlns:w="{WORD_NAMESPACE}">{contents}</{root}>'

    members = {f"word/{kind}.xml": member(kind, contents) for kind, contents in others.items()}
    members["word/document.xml"] = prolog + member("document", f"<body>{body}</body>")
    links = {
        "_rels/.rels": [("officeDocument", "word/document.xml")],
        "word/_rels/document.xml.rels": [(kind, f"{kind}.xml") for kind in others],
    }
    return office_file(members, links)


def typeset_pdf(text, page=(595, 842), columns=1, **style):
    """With a running header and page numbers."""

    def decorate(canvas, document):
        canvas.setFont("Helvetica", 8)
        canvas.drawString(40, page[1] - 25, "Quarterly report")
        canvas.drawString(page[0] / 2, 20, str(document.page))

    def paragraphs(block):
        if not ITEM.match(block):
            return [platypus.Paragraph(inline_html(block).replace("\n", "<br/>"), body)]
        items = (line.split(" ", 1) for line in block.split("\n"))
        return [
            platypus.Paragraph(inline_html(words), listed, marker.replace("*", "•"))
            for marker, words in items
        ]

    def save(file):
        width = (page[0] - 80) / columns
        frames = [platypus.Frame(40 + i * width, 45, width, page[1] - 90) for i in range(columns)]
        template = platypus.PageTemplate(frames=frames, onPage=decorate)
        story = [each for block in text.split("\n\n") for each in paragraphs(block)]
        platypus.BaseDocTemplate(file, pagesize=page, pageTemplates=[template]).build(story)

    body = ParagraphStyle("body", fontName="Times-Roman", fontSize=11, leading=14, **style)
    listed = ParagraphStyle("item", body, leftIndent=20, firstLineIndent=0, bulletFontSize=11)
    return saved(save)


def wrapped(text, width):
    return [row for line in text.split("\n") for row in textwrap.wrap(line, width) or [""]]


def drawn_pdf(*pages, **options):
    """Each page is a list of lines, or a function that draws on the canvas."""

    def save(file):
        canvas = Canvas(file, **options)
        for page in pages:
            if callable(page):
                page(canvas)
            else:
                lines = canvas.beginText(50, 790)
                lines.textLines(page, trim=0)
                canvas.drawText(lines)
            canvas.showPage()
        canvas.save()

    return saved(save)


def plotted_pdf(text):
    """From a second writer, which uses Type 3 fonts."""
    from matplotlib.figure import Figure

    figure = Figure((8.5, 11))
    figure.text(0.1, 0.92, "\n".join(wrapped(text, 85)), va="top", size=9, parse_math=False)
    return saved(lambda file: figure.savefig(file, format="pdf"))


def mail(text, **options):
    message = EmailMessage(SMTP)
    message["From"], message["Subject"] = "a@example.com", "Draft"
    message.set_content(text, **options)
    return message


def flowed_mail(text):
    rows = (textwrap.wrap(line, 70, drop_whitespace=False) for line in text.split("\n"))
    flowed = "\n".join(" \n".join(" " + row for row in line) for line in rows)
    return bytes(mail(flowed, params={"format": "flowed", "delsp": "yes"}))


def web_mail(text):
    """Its plain alternative is wrapped for good."""
    message = mail("\n".join(wrapped(text, 76)))
    message.add_alternative(html_of_lines(text).decode(), subtype="html")
    return bytes(message)


def mailbox(*messages):
    escaped = (re.sub(rb"(?m)^(>*From )", rb">\1", bytes(message)) for message in messages)
    return b"".join(b"From - Thu Jan  1 00:00:00 2026\n" + each + b"\n" for each in escaped)


def workbook(**sheets):
    """Each sheet is a list of rows. Its texts are shared strings, as Excel saves them."""

    def save(file):
        with xlsxwriter.Workbook(file, {"strings_to_formulas": False}) as book:
            for name, rows in sheets.items():
                sheet = book.add_worksheet(name)
                for number, row in enumerate(rows):
                    sheet.write_row(number, 0, row)

    return saved(save)


def parquet(columns, **options):
    return saved(lambda file: pyarrow.parquet.write_table(pa.table(columns), file, **options))
