// Asking the server for a verdict.

const NEEDS_TOKEN = document.body.dataset.needsToken === "true";
const MAX_BODY = Number(document.body.dataset.maxBody);

const TOO_LONG = "The text is longer than this server accepts. Check it in parts, or ask whoever " +
    "runs the server to raise --max-body.";
const NO_TOKEN = "Enter the access token, and check again.";
const WRONG_TOKEN = "That is not this server’s access token. Correct it, and check again.";

/** The page is the server's root, though a proxy may put it under a prefix with no final slash. */
function detectUrl() {
    return `${location.origin}${location.pathname.replace(/\/$/, "")}/detect?spans=true`;
}

function explainRefusal(status, cause, token) {
    switch (status) {
    case 401:
        return new Problem(token ? WRONG_TOKEN : NO_TOKEN, "token");
    case 403:
        return new Problem(`The server takes no texts from a page at ${location.origin}. On the ` +
            "server’s own machine, open the page at localhost. Otherwise, ask whoever runs it to " +
            `add --allow-origin ${location.origin} or --token-file.`);
    case 413:
        return new Problem(TOO_LONG);
    default:
        return new Problem(cause ? `The server says: ${cause}.`
            : `The reply was not a verdict (HTTP status ${status}).`);
    }
}

/** Returns the server's result for a text, or throws a Problem. */
async function detect(text, token, signal) {
    // A header cannot carry every character, and a token holds only these.
    if (!/^[!-~]*$/.test(token))
        throw new Problem(WRONG_TOKEN, "token");
    const body = new Blob([JSON.stringify({text})], {type: "application/json"});
    if (body.size > MAX_BODY)
        throw new Problem(TOO_LONG);

    const response = await fetch(detectUrl(), {
        method: "POST",
        headers: token ? {Authorization: `Bearer ${token}`} : {},
        body,
        signal,
        // Under the page's own policy a browser may send its Origin as null, which is refused.
        referrerPolicy: "same-origin",
        referrer: "",
    }).catch(() => {
        throw new Problem("The server could not be reached. It may have been stopped.");
    });
    const reply = await response.json().catch(() => null); // A proxy's own replies are not JSON.
    if (!response.ok || !reply?.verdict)
        throw explainRefusal(response.status, reply?.error, token);
    return reply;
}
