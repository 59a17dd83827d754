// Refreshes a part of the page in place with Idiomorph, and leaves alone whatever the user has typed, chosen or opened.

// Idiomorph keeps an element that has an id, but may replace any other when its neighbours change.
function giveIdsToControls(root) {
  const counts = new Map();
  for (const control of root.querySelectorAll(":is(form, details, input, select, option, textarea, output, button):not([id])")) {
    const purpose = control.getAttribute("action") ?? control.getAttribute("name") ?? (control.matches("option") ? control.value : "");
    const key = `${control.closest("[id]").getAttribute("id")}/${control.localName}/${purpose}`;
    counts.set(key, (counts.get(key) ?? 0) + 1);
    control.setAttribute("id", `${key}/${counts.get(key)}`);
  }
}

// The server sets a field's default, which the browser shows only until the user changes the field.
const DEFAULTS = { input: { value: "defaultValue", checked: "defaultChecked" }, option: { selected: "defaultSelected" } };

const callbacks = {
  beforeNodeMorphed(old, fresh) {
    if (old.localName === "textarea" && old.defaultValue !== fresh.defaultValue) old.defaultValue = fresh.defaultValue;
    return !old.matches?.("output, textarea") && !old.isEqualNode(fresh);
  },
  beforeAttributeUpdated: (name, element) => !["open", "tabindex"].includes(name) && !DEFAULTS[element.localName]?.[name],
  afterNodeMorphed(old, fresh) {
    for (const name of Object.values(DEFAULTS[old.localName] ?? {})) if (old[name] !== fresh[name]) old[name] = fresh[name];
  },
};

export function refreshInPlace(old, fresh) {
  const focused = document.activeElement;
  const around = [focused];
  for (let part = focused; (part = part.parentElement?.closest("article, section, #pulse, #page")); ) around.push(part);
  [old, fresh].forEach(giveIdsToControls);
  Idiomorph.morph(old, fresh, { callbacks, restoreFocus: false }); // its own way would scroll, and skips buttons
  if (focused === document.activeElement) return;
  // If it has gone, as Acknowledge does, the keyboard stays in the nearest part that has not.
  const next = around.find((element) => element.isConnected);
  if (next !== focused) next?.setAttribute("tabindex", "-1");
  next?.focus({ preventScroll: true });
}
