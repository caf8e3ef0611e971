"use strict";

// patch makes the element `old` look like `fresh` and touches only what differs,
// so that focus, selection, scroll and typed text stay where they are.
function patch(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  patchAttributes(old, fresh);
  patchChildren(old, fresh);
}

function patchAttributes(old, fresh) {
  for (const name of old.getAttributeNames()) {
    // Whether a <details> is open is the reader's choice.
    if (!fresh.hasAttribute(name) && name !== "open") old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
}

// Children pair up by id, and those without one by tag and class, in order.
function keyOf(node) {
  if (node.nodeType !== Node.ELEMENT_NODE) return node.nodeName;
  return node.getAttribute("id") ?? `${node.nodeName}.${node.getAttribute("class")}`;
}

function patchChildren(old, fresh) {
  const spare = Map.groupBy(old.childNodes, keyOf);
  const pairs = [...fresh.childNodes].map((child) => [spare.get(keyOf(child))?.shift(), child]);

  const orphans = new Set();
  for (const node of [...spare.values()].flat()) {
    if (holdsNote(node)) {
      node.classList.add("gone");
      orphans.add(node);
    } else {
      node.remove();
    }
  }

  let next = old.firstChild;
  for (const [match, child] of pairs) {
    while (orphans.has(next)) next = next.nextSibling;
    if (match) patch(match, child);
    // Moving a node would take the focus from it, so what stands before it moves instead.
    if (match?.contains(document.activeElement)) next = match;
    if (match && match === next) next = next.nextSibling;
    else old.insertBefore(match ?? child, next);
  }
}

// An episode may close while a note to it is being typed.
function holdsNote(node) {
  return node.nodeType === Node.ELEMENT_NODE && Boolean(node.querySelector("textarea")?.value);
}
