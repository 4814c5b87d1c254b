// Sends each tap until the server has it, and shows the screen that comes back.
// A request is safe to repeat, since its ticket counts only once.

const SETTLE_MS = 350; // a tap this soon after a new screen is the second half of a double tap
const TIMEOUT_MS = 15000;
const UNSENT = `prefelicit ${location.pathname}`;

const main = document.querySelector("main");
const notice = document.getElementById("notice");
let busy = false;
let shownAt = 0;

const current = () => document.getElementById("screen");

// An unsent answer outlives a reload. Some private windows refuse storage, which costs only that.
function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

function pause(milliseconds) {
  return new Promise((resolve) => {
    setTimeout(resolve, milliseconds);
    addEventListener("online", resolve, { once: true });
  });
}

async function post(action, body) {
  for (let attempt = 0; ; attempt++) {
    try {
      const response = await fetch(action, {
        method: "POST",
        headers: { "Content-Type": "application/json" },
        body: JSON.stringify(body),
        signal: AbortSignal.timeout(TIMEOUT_MS),
      });
      const text = await response.text();
      // The login page of a public network also comes with status 200.
      if (response.ok && text.startsWith('<div id="screen"')) return { html: text };
      if (response.status === 404) return { refusal: "This questionnaire is no longer here." };
      if ([403, 413, 422].includes(response.status)) return { refusal: JSON.parse(text).detail };
    } catch {
      // No connection, which is treated as a busy server is.
    }
    const kept = action === "answer" ? "Your answer is kept. " : "";
    notice.textContent = `${kept}Waiting for a connection…`;
    await pause(Math.min(400 * 2 ** attempt, 4000) * (0.5 + Math.random()));
  }
}

async function send(action, body) {
  busy = true;
  main.ariaBusy = "true";
  if (action === "answer") {
    const unsent = JSON.stringify({ user: current().dataset.user, body });
    withStorage((storage) => storage.setItem(UNSENT, unsent));
  }
  const slow = setTimeout(() => (notice.textContent ||= "One moment…"), 1500);
  const { html, refusal } = await post(action, body);
  clearTimeout(slow);
  if (action === "answer") withStorage((storage) => storage.removeItem(UNSENT));
  busy = false;
  main.ariaBusy = "false";
  if (html === undefined) {
    notice.textContent = typeof refusal === "string" ? refusal : "That failed. Reload the page.";
    for (const each of main.querySelectorAll(".chosen")) each.classList.remove("chosen");
    return false;
  }
  main.innerHTML = html;
  const stale = "That page was out of date, so the tap did not count. This is where you are.";
  notice.textContent = "stale" in current().dataset ? stale : "";
  scrollTo(0, 0);
  main.querySelector("h1").focus({ preventScroll: true });
  watchMedia();
  return true;
}

// Nobody may judge a picture that they have not seen, and the clock starts once they can.
function watchMedia() {
  const screen = current();
  const files = [...screen.querySelectorAll("img, audio, video")];
  const isBroken = (file) => file.error || (file.complete && !file.naturalWidth);
  const check = () => {
    const isWaiting = files.some((file) => isBroken(file) || file.complete === false);
    if (screen.classList.contains("loading") && !isWaiting) shownAt = performance.now();
    screen.classList.toggle("loading", isWaiting);
    if (files.length) screen.querySelector("#broken").hidden = !files.some(isBroken);
  };
  for (const file of files) {
    file.onload = file.onerror = file.onloadedmetadata = check;
    file.onplay = () => files.forEach((other) => other !== file && other.pause?.());
  }
  shownAt = performance.now();
  check();
}

function act(control) {
  const elapsed = performance.now() - shownAt;
  if (busy || control.disabled || elapsed < SETTLE_MS) return;
  const { action, grade } = control.dataset;
  const { ticket } = current().dataset;
  if (action === "reload") return location.reload();
  if (action === "skip") return send("answer", { ticket, grade: null });
  if (action !== "answer") return send(action, { ticket });
  if (current().classList.contains("loading")) return;
  const marked = `button[data-grade="${grade}"], [data-side="${Math.sign(grade)}"]`;
  for (const each of main.querySelectorAll(marked)) each.classList.add("chosen");
  send("answer", { ticket, grade: Number(grade), seconds: elapsed / 1000 });
}

// A personal link has its invitation after the #. It leaves the address bar, where it could be
// passed on by mistake, once a cookie has taken its place.
async function arrive() {
  if (location.hash.length > 1) {
    if (!(await send("join", { invitation: location.hash.slice(1) }))) return main.replaceChildren();
    history.replaceState(null, "", location.pathname);
  }
  const unsent = JSON.parse(withStorage((storage) => storage.getItem(UNSENT)));
  if (unsent?.user === current().dataset.user) await send("answer", unsent.body);
}

main.addEventListener("click", (event) => {
  const control = event.target.closest("[data-action]");
  if (control) act(control);
});

addEventListener("keydown", (event) => {
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  // In a player, the arrows seek.
  if (event.key.startsWith("Arrow") && event.target.closest("audio, video")) return;
  const key = event.key.length === 1 ? event.key.toUpperCase() : event.key;
  const control = main.querySelector(`[aria-keyshortcuts~="${CSS.escape(key)}"]`);
  if (control) {
    event.preventDefault();
    act(control);
  }
});

// The back button can bring a page from memory, which may be many answers behind.
addEventListener("pageshow", (event) => event.persisted && location.reload());
addEventListener("hashchange", () => location.reload());

watchMedia();
arrive();
