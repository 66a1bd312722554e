// From a result to the elements that show it. The fixed wording is in index.html's templates.

function fromTemplate(id) {
    return document.getElementById(id).content.firstElementChild.cloneNode(true);
}

/** Strings among the children become text, never markup. */
function element(tag, properties, ...children) {
    const made = Object.assign(document.createElement(tag), properties);
    made.append(...children);
    return made;
}

function problemCard(message) {
    return element("div", {className: "card problem"},
        element("h2", {}, "The text was not checked"), element("p", {}, message));
}

/** The odds are rounded down, so that the evidence is never overstated. */
function chanceInWords(log10p) {
    if (log10p < -9)
        return "Fewer than one unmarked text in a billion would fit this well.";
    const unit = 10 ** Math.floor(-log10p);
    const odds = (Math.floor(10 ** -log10p / unit) * unit).toLocaleString("en");
    const caution = log10p > -4 ? " If you check many texts, this one may well be chance." : "";
    return `About one unmarked text in ${odds} would fit this well.${caution}`;
}

function notesOn(result, given) {
    return [
        given.name && `Read from “${given.name}”.`,
        given.wasMended && "Broken characters in the text were read as “\uFFFD”.",
        result.repaired && "The text scored better with the damage of copying undone, such as " +
            "changed spaces or quotes. The verdict allows for trying both ways.",
    ].filter(Boolean);
}

function verdictCard(result, given) {
    const card = fromTemplate(`verdict-${result.verdict}`);
    if (result.is_watermarked && "log10_p" in result)
        card.querySelector("p").append(" ", element("strong", {}, chanceInWords(result.log10_p)));
    card.append(...notesOn(result, given).map(note => element("p", {className: "soft"}, note)));
    return card;
}

/** Spans count bytes of UTF-8 and strings count units of UTF-16, so the bytes are what is cut. */
function highlighted(text, spans) {
    const bytes = new TextEncoder().encode(text);
    const decoder = new TextDecoder("utf-8", {ignoreBOM: true});
    const pieces = new DocumentFragment();
    let done = 0;
    const takeUpTo = end => {
        const start = done;
        done = Math.max(done, end); // Passages may share a character.
        return decoder.decode(bytes.subarray(start, done));
    };
    for (const span of spans) {
        pieces.append(takeUpTo(span.byte_start));
        pieces.append(element("mark", {}, takeUpTo(span.byte_end)));
    }
    pieces.append(takeUpTo(bytes.length));
    return pieces;
}

/** Scrolls the box that holds the text, and leaves the page where it is. */
function scrollToPassage(mark) {
    const box = mark.parentElement;
    const isNearTop = mark.offsetTop < box.clientHeight / 2;
    box.scrollTop = isNearTop ? 0 : mark.offsetTop - box.clientHeight / 4;
}

function passagesSection(text, spans) {
    const section = fromTemplate("passages");
    section.querySelector(".passages").append(highlighted(text, spans));

    const marks = section.querySelectorAll("mark");
    let current = 0;
    const sayWhich = () => {
        section.querySelector("output").value = `Passage ${current + 1} of ${marks.length}`;
    };
    section.querySelector("button").onclick = () => {
        current = (current + 1) % marks.length;
        scrollToPassage(marks[current]);
        sayWhich();
    };
    section.querySelector(".buttons").hidden = marks.length === 1;
    sayWhich();
    return section;
}

function save(name, type, contents) {
    const href = URL.createObjectURL(new Blob([contents], {type}));
    element("a", {href, download: name}).click();
    URL.revokeObjectURL(href);
}

/** A receipt holds the hash of the exact text, so one that came from no file can be saved too. */
function receiptSection(receipt, given) {
    const section = fromTemplate("receipt");
    const name = given.name ? `${given.name.replace(/\.[^.]*$/, "")}.receipt.jwt` : "receipt.jwt";
    section.querySelector(".save-receipt").onclick = () => save(name, "application/jwt", receipt);
    section.querySelector(".save-text").onclick = () => save("text.txt", "text/plain", given.text);
    section.querySelector(".save-text").hidden = Boolean(given.name);
    return section;
}

/** From the logarithm, since a strong mark's p-value underflows to 0. */
function probability(log10p) {
    if (log10p >= -4)
        return [String(Number((10 ** log10p).toPrecision(2)))];
    const exponent = Math.floor(log10p - Math.log10(0.995)); // So that 9.96 rounds to 1.0.
    return [`${(10 ** (log10p - exponent)).toFixed(1)} × 10`, element("sup", {}, `−${-exponent}`)];
}

function figuresSection(result) {
    const section = fromTemplate("figures");
    const counts = [result.num_scored_tokens, result.num_tokens].map(n => n.toLocaleString("en"));
    section.querySelector(".p-value").append(...probability(result.log10_p));
    section.querySelector(".tokens").append(counts.join(" of "));
    section.querySelector(".profile").append(result.profile);
    return section;
}

/** What goes under the verdict. A server that gives verdicts only sends no spans or figures. */
function detailsOf(result, given) {
    return [
        result.spans?.length && passagesSection(given.text, result.spans),
        result.receipt && receiptSection(result.receipt, given),
        "log10_p" in result && figuresSection(result),
    ].filter(Boolean);
}
