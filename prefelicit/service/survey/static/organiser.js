// Keeps the overview fresh, and fetches downloads. The secret travels only in a header.

const SECRET = `prefelicit ${location.pathname}`;
const byId = (id) => document.getElementById(id);
const notice = byId("notice");

// Out of the address bar, the secret cannot be read off a shared screen.
if (location.hash.length > 1) {
  sessionStorage.setItem(SECRET, location.hash.slice(1));
  history.replaceState(null, "", location.pathname);
}
addEventListener("hashchange", () => location.reload());

async function call(path, body) {
  const headers = {
    Authorization: `Bearer ${sessionStorage.getItem(SECRET)}`,
    "Content-Type": "application/json",
  };
  try {
    const method = body ? "POST" : "GET";
    const response = await fetch(path, { method, headers, body: JSON.stringify(body) });
    if (response.ok) {
      const content = await response.blob();
      notice.textContent = "";
      return content;
    }
    const { detail } = await response.json();
    notice.textContent = detail[0].msg ?? detail;
  } catch {
    notice.textContent = "The server cannot be reached.";
  }
  return null;
}

async function download(path, body) {
  const content = await call(path, body);
  if (!content) return;
  const href = URL.createObjectURL(content);
  Object.assign(document.createElement("a"), { href, download: path }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

let shown = "";

function show(html) {
  if (html === shown) return;
  const tables = [...document.querySelectorAll(".scroll")];
  const places = tables.map((each) => [each.id, each.scrollLeft, each.scrollTop]);
  const focused = document.activeElement.id;
  byId("overview").innerHTML = shown = html;
  byId("tools").hidden = false;
  for (const [id, left, top] of places) byId(id)?.scrollTo(left, top);
  if (focused) byId(focused)?.focus({ preventScroll: true });
}

async function refresh() {
  const start = performance.now();
  if (!shown || !(document.hidden || byId("pause").ariaPressed === "true")) {
    const content = await call("overview");
    if (content) show(await content.text());
  }
  // A large study is slow to fit, and participants need the same processor.
  setTimeout(refresh, Math.max(4000, 10 * (performance.now() - start)));
}

byId("pause").onclick = ({ target }) => (target.ariaPressed = target.ariaPressed !== "true");
byId("download").onclick = () => download("answers.csv");
byId("invite").onclick = () => {
  const users = byId("users").value.split("\n").filter((line) => line.trim());
  if (users.length) download("invitations.csv", { users });
  else byId("users").focus();
};
refresh();
