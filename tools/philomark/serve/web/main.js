// What the user's actions do. The build puts the other scripts before this one, in one module.

const BOX_LIMIT = 200_000; // Characters of a file. A million in the box stall it for seconds.
const CHANGED = "The text has changed. Check it again.";

const byId = id => document.getElementById(id);

// The file that the box stands for, until it is edited. The box itself changes line ends.
let openFile = null;

// Aborted when the text changes, so that a late reply is never shown under another text.
let attempt = new AbortController();

function show({tokenProblem = "", problem = [], status = [], details = []}) {
    byId("token-problem").textContent = tokenProblem;
    byId("problem").replaceChildren(...problem);
    byId("status").replaceChildren(...status);
    byId("details").replaceChildren(...details);
}

function showNote(note) {
    show({status: [element("p", {className: "soft"}, note)]});
}

function showProblem(problem) {
    if (problem.field === "token") {
        byId("token-field").hidden = false; // The server may have been restarted with a token.
        show({tokenProblem: problem.message});
    } else {
        show({problem: [problemCard(problem.message)]});
        byId("problem").scrollIntoView({block: "nearest"});
    }
    if (problem.field)
        byId(problem.field).focus();
}

function showResult(result, given) {
    show({status: [verdictCard(result, given)], details: detailsOf(result, given)});
    byId("status").scrollIntoView();
    const firstMark = document.querySelector("mark");
    if (firstMark)
        scrollToPassage(firstMark);
}

function textInBox() {
    const {value} = byId("text");
    if (!value.trim())
        throw new Problem("There is no text yet. Paste one, or choose a file.", "text");
    const text = value.replace(/\p{Surrogate}/gu, "\uFFFD"); // UTF-8 cannot hold half of a pair.
    return {text, wasMended: text !== value};
}

/** Runs one attempt in place of any before it, and shows its failure. */
async function run(action) {
    attempt.abort();
    const {signal} = attempt = new AbortController();
    showNote("Checking…");
    try {
        await action(signal);
    } catch (problem) {
        if (!signal.aborted)
            showProblem(problem);
    }
}

async function checkText(signal) {
    const given = openFile ?? textInBox();
    const result = await detect(given.text, byId("token").value.trim(), signal);
    signal.throwIfAborted();
    showResult(result, given);
}

async function checkFile([file, ...others], signal) {
    if (others.length > 0)
        throw new Problem("Give one file at a time.");
    const text = await readTextFile(file);
    signal.throwIfAborted();
    openFile = {name: file.name, text};
    const fits = text.length <= BOX_LIMIT;
    byId("text").value = fits ? text : "";
    byId("text").placeholder = fits ? "" : `“${file.name}” is open, but too long to show here.`;
    await checkText(signal);
}

function forgetText() {
    attempt.abort();
    openFile = null;
    byId("text").placeholder = "";
}

function noteEdit() {
    forgetText();
    const status = byId("status").textContent;
    if (!status)
        show({});
    else if (status !== CHANGED) // Or a screen reader would repeat it at every key.
        showNote(CHANGED);
}

function clearText() {
    forgetText();
    byId("text").value = "";
    show({});
}

byId("token-field").hidden = !NEEDS_TOKEN;
byId("text").oninput = noteEdit;
byId("check").onclick = () => run(checkText);
byId("choose").onclick = () => byId("file").click();

byId("clear").onclick = () => {
    clearText();
    byId("text").focus();
};

byId("token").onkeydown = event => {
    if (event.key === "Enter") {
        event.preventDefault(); // The focus may move to the box, which would get a new line.
        run(checkText);
    }
};

byId("file").onchange = ({target}) => {
    const files = [...target.files];
    target.value = ""; // So that the same file can be chosen again.
    if (files.length > 0)
        run(signal => checkFile(files, signal));
};

// Dragged words are left to the browser, which puts them in the box.
document.ondragover = event => {
    if (event.dataTransfer.types.includes("Files")) {
        event.preventDefault();
        document.body.classList.add("dragging");
    }
};

document.ondragleave = () => document.body.classList.remove("dragging");

document.ondrop = event => {
    const files = [...event.dataTransfer.files];
    document.body.classList.remove("dragging");
    if (files.length > 0) {
        event.preventDefault();
        run(signal => checkFile(files, signal));
    }
};

// A browser may keep a page whole for its Back button.
window.onpagehide = () => {
    byId("token").value = "";
    clearText();
};
