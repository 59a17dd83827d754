// Makes `old` look like `fresh` in place, so that focus, typed text and a click under way survive a refresh.
export function morph(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.matches("output, textarea") || old.isEqualNode(fresh)) return;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  morphChildren(old, fresh);
}

function morphChildren(old, fresh) {
  const key = (node) => `${node.nodeName}#${node.id ?? ""}`;
  const spare = [...old.childNodes];
  const children = [...fresh.childNodes].map((wanted) => {
    const place = spare.findIndex((node) => key(node) === key(wanted));
    if (place < 0) return wanted;
    const [kept] = spare.splice(place, 1);
    morph(kept, wanted);
    return kept;
  });
  for (const node of spare) node.remove();
  const focused = document.activeElement;
  children.forEach((node, place) => {
    if (old.childNodes[place] !== node) old.insertBefore(node, old.childNodes[place] ?? null);
  });
  if (focused !== document.activeElement) focused.focus({ preventScroll: true });
}
