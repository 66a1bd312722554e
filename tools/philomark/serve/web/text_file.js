// Reading a file as `philomark detect` reads a text file. Any other kind is refused, because its
// markup would hide the mark and pass for "not detected".

const COPY_IT = "Open it, copy its text, and paste that here.";

const OTHER_KINDS = [
    {suffix: /\.pdf$/i, start: /^%PDF-/, refusal: `is a PDF file. ${COPY_IT}`},
    {
        suffix: /\.(doc[xm]?|odt|rtf|pages)$/i,
        start: /^\{\\rtf/,
        refusal: `is a word processor’s document. ${COPY_IT}`,
    },
    {suffix: /\.(x?html?|mht|mhtml)$/i, refusal: `is a web page. ${COPY_IT}`},
    {suffix: /\.(eml|mbox|msg)$/i, refusal: `is mail. ${COPY_IT}`},
    {
        suffix: /\.(jsonl?|ndjson|sse|csv|tsv|tab|xls[xm]?|parquet)$/i,
        refusal: "is a table or a log. Paste one text from it, or scan them all with the command " +
            "“philomark detect”.",
    },
];

/** Only a byte-order mark names an encoding. Null if the bytes are not text in it. */
function decode(bytes) {
    const encoding = {0xFFFE: "utf-16le", 0xFEFF: "utf-16be"}[bytes[0] << 8 | bytes[1]] ?? "utf-8";
    try {
        const text = new TextDecoder(encoding, {fatal: true}).decode(bytes);
        return text.includes("\0") ? null : text;
    } catch {
        return null;
    }
}

/** CRLF becomes LF, and so does CR in a text with no LF: the rule of input/formats/text.c. */
function withPlainLineEnds(text) {
    return text.replaceAll(text.includes("\n") ? "\r\n" : "\r", "\n");
}

/** Returns the text of a file, or throws a Problem. */
async function readTextFile(file) {
    const refuse = why => {
        throw new Problem(`“${file.name}” ${why}`);
    };
    const unreadable = () => refuse("could not be read. It may be a folder, or have been moved.");
    const bytes = new Uint8Array(await file.slice(0, MAX_BODY).arrayBuffer().catch(unreadable));
    const start = String.fromCharCode(...bytes.subarray(0, 8));
    const kind = OTHER_KINDS.find(kind => kind.suffix.test(file.name) || kind.start?.test(start));
    if (kind)
        refuse(kind.refusal);
    if (file.size > MAX_BODY)
        refuse("is larger than this server accepts. Check its text in parts.");
    const text = decode(bytes) ?? refuse(`is not plain text in UTF-8 or UTF-16. ${COPY_IT}`);
    return text.trim() ? withPlainLineEnds(text) : refuse("holds no text.");
}
