"""Mail and mailboxes."""

import base64
import gzip

import pytest
from tests.support import documents as write

pytestmark = pytest.mark.slow

LONG = "A line that no mailer has wrapped, " * 4 + "and **its marks**."


def raw(content_type, body, encoding="8bit"):
    return (
        f"Content-Type: {content_type}\r\nContent-Transfer-Encoding: {encoding}\r\n\r\n".encode()
        + body
    )


@pytest.mark.parametrize("encoding", ["8bit", "base64", "quoted-printable"])
@pytest.mark.parametrize(
    ("charset", "words"),
    [("utf-8", "naïve 水"), ("koi8-r", "Привет"), ("iso-2022-jp", "日本語"), ("gb2312", "中文")],
)
def test_each_encoding_and_charset(text_of, encoding, charset, words):
    assert text_of("a.eml", write.mail(words, cte=encoding, charset=charset)) == words


@pytest.mark.parametrize(
    ("message", "text"),
    [
        (raw("text/plain; charset=ISO-8859-1", b"it\x92s"), "it’s"),
        (raw("text/plain; charset=ks_c_5601-1987", "똠".encode("cp949")), "똠"),
        (raw("text/plain; charset=us-ascii", "é".encode()), "é"),
        (b"\xef\xbb\xbf" + raw("text/plain", b"YQ==", "BASE64 "), "a"),
        (raw("text/html; charset=utf-8", "<meta charset=koi8-r><p>é<p>b".encode()), "é\n\nb"),
        (
            raw("text/plain; format=flowed", b"a \r\nb\r\n> c \r\n> d\r\n-- \r\n From"),
            "a b\nc d\n-- \nFrom",
        ),
        (raw("text/plain", b"wo= \r\nrd \r\na=20\r\nb", "quoted-printable"), "word\na \nb"),
        (raw("text/plain", b"d29y \r\n  \r\nZA== ", "base64"), "word"),
        (raw("text/plain", b"wo=\rrd\r", "quoted-printable").replace(b"\n", b""), "word"),
        (raw("text/plain; format=flowed; delsp=yes", b"wo \r\nrd"), "word"),
    ],
)
def test_mail_as_mailers_write_it(text_of, message, text):
    assert text_of("a.eml", message) == text


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (raw("text/plain", b"caf\xe9"), "--encoding"),
        (raw("text/plain; charset=utf-8", b"caf\xe9"), "not valid utf-8"),
        (raw("text/plain; charset=nonesuch", b"a"), "character set"),
        (raw("text/plain; charset=utf-7", b"+AOk-"), "character set"),
        (raw("text/plain; charset=iso-2022-kr", b"a"), "not valid"),
        (raw("text/plain", b"a", "x-packed"), "transfer encoding"),
        (raw("text/plain", b"YWJjZ", "base64"), "cut short"),
        (raw("text/plain", b"-----BEGIN PGP MESSAGE-----\r\n"), "encrypted"),
        (raw("application/pkcs7-mime", b""), "encrypted"),
        (raw("multipart/encrypted; boundary=b", b"--b\r\n\r\nx\r\n--b--"), "encrypted"),
        (raw("multipart/mixed; boundary=b", b"no parts"), "damaged"),
        (raw("multipart/mixed; boundary=b", b"--b\r\n\r\nhalf a te"), "cut short"),
        (b"To: a\n\n\0\1\2", "no text"),
        (raw("text/plain", b"YQ==", "base64").decode().encode("utf-16"), "no header"),
        (b"Saved on Monday\n" + raw("text/plain", b"YQ==", "base64"), "no header"),
    ],
)
def test_mail_that_cannot_be_read_says_why(parts_of, message, cause):
    _, last = parts_of("a.eml", message)[-1]
    assert last.startswith("error: ") and cause in last


@pytest.mark.parametrize(
    ("plain", "page", "text"),
    [
        (LONG, f"<p>{LONG.replace('*', '')}", LONG),
        ("\n".join(write.wrapped(LONG, 70)), f"<p>{LONG}", LONG),
        (f"> {LONG}", f"<blockquote>{LONG}", LONG),
        ("See the HTML.", f"<p>{LONG}", LONG),
        ("Short.", "<p>", "Short."),
    ],
    ids=["whole", "wrapped", "quoted", "stub", "empty page"],
)
def test_of_two_alternatives_the_better_is_read_once(text_of, plain, page, text):
    message = write.mail(plain)
    message.add_alternative(page, subtype="html")
    assert text_of("a.eml", message) == text


def test_attachments_and_forwarded_mail_get_results_of_their_own(scan):
    def attach(message, name, contents, media_type="application/octet-stream"):
        maintype, subtype = media_type.split("/")
        message.add_attachment(contents, maintype=maintype, subtype=subtype, filename=name)

    forwarded = write.mail("inner")
    attach(forwarded, "résumé.docx", write.word_of_lines("word"))
    message = write.mail("outer")
    message.add_attachment(forwarded)
    attach(message, "report", write.drawn_pdf(["pdf"]), "application/pdf")
    attach(message, "a.xlsx", write.workbook(One=[["text"], ["cell"]]))
    attach(message, "a.csv", b"id,text\r\n1,row\r\n")
    attach(message, "a.json", b'[{"text": "two\\nlines"}]')
    attach(message, "a.py", b"pass", "text/x-python")
    attach(message, "a.zip", b"PK")
    attach(message, "bad.pdf", b"%PDF")
    attach(message, "a.sig", b"", "application/pgp-signature")
    assert scan({"a.eml": message}) == [
        (None, "outer"),
        ("attachment 1", "inner"),
        ("attachment 1: résumé.docx", "word"),
        ("report.pdf", "pdf"),
        ("a.xlsx: One", "cell"),
        ("a.csv", "row"),
        ("a.json", "two\nlines"),
        ("a.py", "pass"),
        ("a.zip", "error: attachments of this kind cannot be read"),
        ("bad.pdf", "error: it is damaged, or is not a PDF file (PdfiumError)"),
    ]


def test_forwarded_mail_in_base64(text_of):
    message = raw("message/rfc822", base64.encodebytes(bytes(write.mail("inner"))), "base64")
    assert text_of("a.eml", message) == "inner"


def test_a_logo_is_a_note_and_no_error(tmp_path):
    from philomark._corpus import read_records

    message = write.mail("<p>Hello<img src=cid:logo>", subtype="html")
    message.add_related(b"GIF89a", maintype="image", subtype="gif", cid="<logo>")
    message["Message-ID"] = "<1@example.com>"
    (tmp_path / "a.eml").write_bytes(bytes(message))
    with pytest.warns(UserWarning, match="pictures"):
        (record,) = read_records(tmp_path)
    assert (record.origin.id, record.answer) == ("<1@example.com>", b"Hello")


def test_a_mailbox_goes_on_past_a_bad_message_and_a_big_one(scan):
    messages = [
        write.mail("From here\n>From there"),
        raw("text/plain", b"\xff\n"),
        write.mail("long\n" * 1000),
        write.mail("a\n\nplace"),
    ]
    box = write.mailbox(*messages).replace(b"place", b"From me, unescaped")
    results = scan({"a.mbox": box, "b.mbox.gz": gzip.compress(box)}, max_record_size=2000)
    assert results[:4] == results[4:]
    names, (first, bad, big, last) = zip(*results[:4], strict=True)
    assert names == tuple(f"message {number}" for number in range(1, 5))
    assert (first, last) == ("From here\n>From there", "a\n\nFrom me, unescaped")
    assert "--encoding" in bad and "--max-record-size" in big
