// Keeps a live page current: fetches it again, and changes only what differs, so that focus, a selection,
// what has been typed and what has been opened all stay.

const INTERVAL_MS = 1000;
const TIMEOUT_MS = 10000;

/** @type {(shown: Node, wanted: Node) => void} */
function patch(shown, wanted) {
  if (shown.isEqualNode(wanted)) return;
  if (!(shown instanceof Element && wanted instanceof Element)) {
    shown.nodeValue = wanted.nodeValue;
    return;
  }
  for (const name of shown.getAttributeNames()) {
    if (name !== "open" && !wanted.hasAttribute(name)) shown.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) {
    if (shown.getAttribute(name) !== value) shown.setAttribute(name, value);
  }
  const spare = [...shown.childNodes];
  const children = [...wanted.childNodes].map((child) => {
    const index = spare.findIndex((it) => identity(it) === identity(child));
    const [kept] = index < 0 ? [] : spare.splice(index, 1);
    if (kept) patch(kept, child);
    return kept ?? child;
  });
  for (const child of spare) child.remove();
  children.forEach((child, index) => {
    const there = shown.childNodes[index] ?? null;
    if (there !== child) shown.insertBefore(child, there);
  });
}

/**
 * A link that leads elsewhere is another link, so that a key meant for one action never takes another.
 * @type {(node: Node) => string}
 */
function identity(node) {
  return node instanceof Element ? `${node.nodeName} ${node.id} ${node.getAttribute("href")}` : node.nodeName;
}

/** @type {() => Promise<void>} */
async function refresh() {
  const reply = await fetch(location.href, { signal: AbortSignal.timeout(TIMEOUT_MS) });
  const page = new DOMParser().parseFromString(await reply.text(), "text/html");
  const focused = document.activeElement;
  for (const id of ["outage", "content"]) {
    const [shown, wanted] = [document.getElementById(id), page.getElementById(id)];
    if (!shown || !wanted) throw new Error("another console has this port now");
    patch(shown, wanted);
  }
  document.title = page.title;
  // A row that moves loses the focus.
  if (focused instanceof HTMLElement && focused !== document.activeElement)
    focused.focus({ preventScroll: true });
}

while (document.querySelector("main[data-live]")) {
  await new Promise((resolve) => setTimeout(resolve, INTERVAL_MS));
  if (document.hidden) continue;
  const isCurrent = await refresh().then(
    () => true,
    () => false,
  );
  document.getElementById("stopped")?.toggleAttribute("hidden", isCurrent);
}
