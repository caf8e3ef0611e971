"use strict";

const pollEvery = 1000;
// Times age and writers exit without anything changing in the directory.
const refreshEvery = 10_000;

const page = document.getElementById("page");
const offline = document.getElementById("offline");
const toast = document.getElementById("toast");

let newestLoad = 0;
let loadedAt = Date.now();
// source is where the view is fetched again; the server may pin it to one page of a list.
let source = page.dataset.refresh;
let acting = false;

async function fetchPage(url, options) {
  const response = await fetch(url, options);
  const text = await response.text();
  if (!response.headers.get("Content-Type")?.startsWith("text/html")) throw new Error(text);
  const html = new DOMParser().parseFromString(text, "text/html");
  return { status: response.status, html, movedTo: response.redirected && response.url };
}

// load shows the view at url, unless a later load has begun meanwhile.
async function load(url) {
  const turn = ++newestLoad;
  source = url;
  const { status, html, movedTo } = await fetchPage(url);
  if (turn !== newestLoad) return;
  if (status >= 500) throw new Error(html.querySelector(".notice p").textContent);
  if (movedTo) history.replaceState(null, "", movedTo);
  document.title = html.title;
  patch(page, html.getElementById("page"));
  source = page.dataset.refresh || url;
  loadedAt = Date.now();
  offline.hidden = true;
}

function showOffline(error) {
  const cause = error instanceof TypeError ? "reasonix-mount web does not answer. Start it again and open the new URL." : error.message;
  const text = `Not up to date: ${cause}`;
  if (offline.textContent !== text) offline.textContent = text;
  offline.hidden = false;
}

async function watch() {
  let seen;
  for (;;) {
    const started = Date.now();
    try {
      if (!document.hidden) {
        const changes = await (await fetch(page.dataset.changes)).text();
        if (changes !== seen || !offline.hidden || started - loadedAt > refreshEvery) await load(source);
        seen = changes;
      }
    } catch (error) {
      showOffline(error);
    }
    // A view that is slow to make is asked for less often: agents come first.
    const pause = Math.min(Math.max(pollEvery, 4 * (Date.now() - started)), refreshEvery);
    await new Promise((resolve) => setTimeout(resolve, pause));
  }
}

// go moves within a view, and brings the start of `section` into sight if it is above it.
async function go(url, section) {
  history.pushState(null, "", url);
  await load(url).catch(showOffline);
  if (section?.getBoundingClientRect().top < 0) section.scrollIntoView();
}

function urlOf(form) {
  return `${location.pathname}?${new URLSearchParams(new FormData(form))}`;
}

async function act(form, button) {
  if (acting) return;
  acting = true;
  button.setAttribute("aria-busy", "true");
  try {
    const body = new URLSearchParams(new FormData(form, button));
    // form.action would be the buttons of that name.
    const { status, html } = await fetchPage(form.getAttribute("action"), { method: "POST", body });
    if (status === 200) form.reset();
    const notice = html.querySelector(".notice");
    // After a restore, the version to look at is the new one.
    if (status === 200 && form.id === "restore") await go(notice.querySelector("a").getAttribute("href"));
    else await load(source).catch(showOffline);
    // The notice comes last: its buttons do nothing until this action has ended.
    toast.hidden = false;
    document.getElementById("toast-text").replaceChildren(notice);
    toast.focus({ preventScroll: true });
  } catch (error) {
    showOffline(error);
  } finally {
    acting = false;
    button.removeAttribute("aria-busy");
  }
}

function dismiss() {
  if (toast.contains(document.activeElement)) document.getElementById("main").focus({ preventScroll: true });
  toast.hidden = true;
}

document.getElementById("dismiss").addEventListener("click", dismiss);
addEventListener("popstate", () => load(location.href).catch(showOffline));

document.addEventListener("submit", (event) => {
  event.preventDefault();
  const form = event.target;
  if (form.method === "post") act(form, event.submitter);
  else go(urlOf(form), form.closest("section")).then(() => form.reset());
});

document.addEventListener("click", (event) => {
  // By the second click of a double click, another row may have moved under the pointer.
  if (event.detail > 1 && event.target.closest("form[method=post] button")) event.preventDefault();
  const link = event.target.closest("a");
  const modified = event.ctrlKey || event.metaKey || event.shiftKey || event.altKey;
  if (!link || modified || link.hash || link.pathname !== location.pathname) return;
  event.preventDefault();
  if (link.ariaDisabled) return;
  go(link.href, link.closest(".stops") ? document.getElementById("version") : link.closest("section"));
});

document.addEventListener("input", ({ target }) => {
  if (target.id !== "filter") return;
  history.replaceState(null, "", urlOf(target.form));
  load(location.href).catch(showOffline);
});

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  // While Chinese is being composed, Enter and Escape belong to the input method.
  if (event.isComposing) return;
  if (key === "Escape") dismiss();
  if (key === "Enter" && (event.ctrlKey || event.metaKey) && target.matches("textarea")) {
    target.form.requestSubmit(target.form.querySelector("[value=revise]"));
  }
  if (target.matches("input, textarea") || event.ctrlKey || event.metaKey || event.altKey) return;
  const row = target.closest("tbody tr, .stops li");
  const next = {
    "/": document.getElementById("filter"),
    ArrowDown: row?.nextElementSibling?.querySelector("a, button"),
    ArrowUp: row?.previousElementSibling?.querySelector("a, button"),
  }[key];
  if (next) {
    event.preventDefault();
    next.focus();
  }
});

if (source) watch();
