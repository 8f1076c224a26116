// Every page works without this script. It adds search as you type, checking a
// dropped file, copy buttons, confirmations and keyboard shortcuts.
"use strict";

const all = (selector) => [...document.querySelectorAll(selector)];

/** Fetches HTML that the console rendered, and parses it without running anything. */
async function fetchPage(url, options) {
  const headers = { "X-Requested-With": "console", "X-Console-User": encodeURIComponent(document.documentElement.dataset.user) };
  const response = await fetch(url, { ...options, headers });
  return { response, page: new DOMParser().parseFromString(await response.text(), "text/html") };
}

function showNote(container, text, kind) {
  const note = document.createElement("p");
  note.className = `note ${kind}`;
  note.textContent = text;
  container.replaceChildren(note);
}

/** Says why a reply was not the one hoped for, in the server's words if it gave any. */
function failure({ response, page }) {
  if (response.status === 401) return "Your session has ended. Reload the page to sign in again.";
  return page.querySelector("[role=alert]")?.textContent ?? `The registry answered with status ${response.status}.`;
}

const unreachable = "The registry cannot be reached. Check your connection and try again.";

/**
 * Gives each search one entry in the browser's history, however many keys it takes. A search is
 * over when its words are sent or left, or when after a pause they are taken back.
 */
function searchHistory(input) {
  const pause = 1000; // Milliseconds.
  let over = true, grew = false, words = input.value, typedAt = 0, shown = location.search;
  // If the results have yet to catch up with the words, their arrival ends the search.
  input.addEventListener("blur", () => (over ||= words === new URLSearchParams(shown).get("q")));
  input.addEventListener("input", ({ timeStamp }) => {
    const grows = input.value.startsWith(words);
    over ||= grew && !grows && timeStamp - typedAt > pause;
    [grew, words, typedAt] = [grows, input.value, timeStamp];
  });
  // A link to a part of the page fires this too.
  addEventListener("popstate", () => location.search !== shown && location.reload());

  /** Records the address of the results that have arrived. */
  return (url, sent) => {
    const moved = new URL(url, location).search !== shown;
    if (moved) history[over ? "pushState" : "replaceState"](null, "", url);
    over = sent || document.activeElement !== input || (over && !moved);
    shown = location.search;
  };
}

function searchAsYouType(form) {
  const input = form.elements.q;
  const results = document.getElementById("results");
  const { prefix } = document.documentElement.dataset;
  const record = searchHistory(input);
  /** What the arrow keys move through. */
  const stops = () => [input, ...results.querySelectorAll("h3 a, [rel=next]")];
  // While the results on show are stale, ahead counts the steps down that wait for the new ones.
  let timer, pending, stale = false, ahead = 0;

  async function search(sent) {
    clearTimeout(timer);
    pending?.abort();
    const { signal } = (pending = new AbortController());
    const query = new URLSearchParams([...new FormData(form)].filter(([, value]) => value.trim())).toString();
    stale = true;
    results.setAttribute("aria-busy", "true");
    const reply = await fetchPage(`${prefix}/ui/results?${query}`, { signal }).catch(() => null);
    if (signal.aborted) return;
    if (reply) record(query ? `${prefix}/?${query}` : `${prefix}/`, sent);
    if (reply?.response.status === 401) return location.reload();

    const focused = document.activeElement;
    const place = results.contains(focused) ? Math.max(1, stops().indexOf(focused)) : focused === input ? ahead : 0;
    if (!reply) showNote(results, unreachable, "bad");
    else if (reply.response.ok || !reply.page.querySelector("main") && reply.page.querySelector("h2")) results.replaceChildren(...reply.page.body.childNodes);
    else showNote(results, failure(reply), "bad");
    [stale, ahead] = [false, 0];
    if (place) (stops()[place] ?? stops().at(-1)).focus();
    results.removeAttribute("aria-busy");
    document.title = `${input.value.trim() || "Skills"} · skillreg`;
    document.getElementById("announcer").textContent = results.querySelector("h2, .note").textContent;
  }

  /** Has the filters keep the new words. "Search as typed" was for the old ones. */
  function updateFilters() {
    for (const link of all(".facets nav a")) {
      const url = new URL(link.href);
      url.searchParams.set("q", input.value);
      url.searchParams.delete("verbatim");
      link.href = url;
    }
    document.querySelector(".facets [name=q]").value = input.value;
    document.querySelector(".facets [name=verbatim]").value = "";
    document.querySelector(".facets").classList.toggle("narrowed", Boolean(input.value.trim() || form.elements.state || form.elements.label));
  }

  input.addEventListener("input", () => {
    updateFilters();
    pending?.abort();
    clearTimeout(timer);
    [stale, ahead] = [true, 0];
    timer = setTimeout(() => search(false), 150);
  });

  // Loading a page would take the keyboard's focus from the box.
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    updateFilters();
    search(true);
  });

  document.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    const at = stops().indexOf(document.activeElement.closest(".hit")?.querySelector("h3 a") ?? document.activeElement);
    if (!step || at < 0 || event.isComposing) return;
    if (stale && at === 0) ahead = Math.max(0, ahead + step);
    else if (stops()[at + step]) stops()[at + step].focus();
    else return;
    event.preventDefault();
  });
}

function checkBeforePublishing(form) {
  const input = form.elements.package;
  const zone = input.closest(".drop");
  const report = document.getElementById("report");
  let timer, pending;

  /** Takes away the report and its Publish button, which no longer hold. */
  function reset() {
    clearTimeout(timer);
    pending?.abort();
    const [file] = input.files;
    if (file) showNote(report, `Checking ${file.name}…`, "");
    else report.replaceChildren();
    return file;
  }

  /** Sends the form without leaving the page, which would forget the file. */
  async function send(url, trouble) {
    pending?.abort();
    const { signal } = (pending = new AbortController());
    try {
      const reply = await fetchPage(url, { method: "POST", body: new FormData(form), signal });
      if (reply.response.status === 204) return location.assign(reply.response.headers.get("Location"));
      const result = reply.page.getElementById("report");
      if (result) report.replaceChildren(...result.childNodes);
      else showNote(report, failure(reply), "bad");
      report.querySelector("noscript")?.remove();
      if (!document.activeElement.matches("input:not([type=file]), textarea")) report.scrollIntoView({ block: "nearest" });
    } catch {
      if (!signal.aborted) showNote(report, trouble, "bad");
    }
  }

  function check() {
    const file = reset();
    if (!file) return;
    if (file.size > Number(form.dataset.maxBytes)) return showNote(report, `${file.name} is over the size limit.`, "bad");
    send(form.action, `${file.name} could not be sent. If it is a folder, zip it; if you have edited it, choose it again; otherwise preview it again.`);
  }

  // Not "change", which leaving a text box for the Publish button would fire.
  form.addEventListener("input", () => {
    reset();
    timer = setTimeout(check, 300);
  });
  // Choosing the same file again counts as cancelling, though it may have been edited.
  input.addEventListener("cancel", check);
  addEventListener("pageshow", () => input.files.length > 0 && check());
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    if (!event.submitter?.hasAttribute("formaction")) return check();
    send(event.submitter.formAction, "No answer came. If you have edited the file, choose it again. Otherwise preview it again, which shows whether it was published.");
  });
  // The whole page takes the drop, since a near miss would open the file instead.
  document.addEventListener("dragover", (event) => {
    event.preventDefault();
    zone.classList.add("over");
  });
  document.addEventListener("dragleave", () => zone.classList.remove("over"));
  document.addEventListener("drop", (event) => {
    event.preventDefault();
    zone.classList.remove("over");
    const { files } = event.dataTransfer;
    if (files.length > 1) {
      showNote(report, "Drop one file. A skill with several files goes in a zip.", "bad");
    } else if (files.length === 1) {
      input.files = files;
      check();
    }
  });
}

all("#search").forEach(searchAsYouType);
all("#publish").forEach(checkBeforePublishing);

for (const button of all("[data-copy]")) {
  button.hidden = false;
  button.addEventListener("click", async () => {
    const code = button.previousElementSibling;
    try {
      await navigator.clipboard.writeText(code.textContent);
      button.textContent = "Copied";
    } catch {
      // Plain HTTP has no clipboard, except on localhost.
      getSelection().selectAllChildren(code);
      button.textContent = "Selected";
    }
    setTimeout(() => (button.textContent = "Copy"), 1500);
  });
}

for (const button of all("[data-confirm]")) {
  button.addEventListener("click", (event) => {
    if (!confirm(button.dataset.confirm)) event.preventDefault();
  });
}

const narrow = matchMedia("(max-width: 60rem)");
const fold = () => all("[data-fold]").forEach((details) => (details.open = !narrow.matches));
narrow.addEventListener("change", fold);
fold();

document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target.closest("input, textarea, select")) return;
  const input = document.querySelector("[data-search]");
  if (!input?.offsetParent) return;
  event.preventDefault();
  input.focus();
  input.select();
});
