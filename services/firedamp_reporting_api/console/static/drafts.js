// What the user has typed into a form, and the version that the form showed when they began. Both are kept, for this
// tab and this user, until the form is sent. Secrets outlive a link, but are never written to the browser's storage.
import { text } from "./texts.js";

const STORAGE_KEY = "firedamp-drafts";

const drafts = JSON.parse(sessionStorage.getItem(STORAGE_KEY) ?? "{}");
const restored = new WeakSet();
const byId = (id) => document.getElementById(id);
const pageKey = () => `${byId("pulse").dataset.user ?? ""}\n${byId("page").dataset.path}\n`;
const keyOf = (form) => pageKey() + form.getAttribute("action");
const nameOf = (field) => [field.name, field.dataset.key, field.dataset.item].join("/");
const formsOfPage = () => [...document.querySelectorAll("#page form[data-method]")];
const textOf = (key) => Object.values(drafts[key].fields).flatMap((it) => (it.isText && it.value) || []).join("\n");

function store() {
  const withoutSecrets = (_, value) => (value?.secret ? undefined : value);
  sessionStorage.setItem(STORAGE_KEY, JSON.stringify(drafts, withoutSecrets));
}

addEventListener("input", ({ target: field }) => {
  if (!field.form?.dataset.method || field.type === "file" || !byId("pulse").dataset.user) return;
  const draft = (drafts[keyOf(field.form)] ??= { version: field.form.dataset.version, fields: {} });
  const secret = field.type === "password" || "private" in field.dataset;
  const isText = !secret && !("number" in field.dataset) && ["text", "textarea"].includes(field.type);
  draft.fields[nameOf(field)] = { value: field.value, checked: field.checked, secret, isText };
  store();
});

export const versionOf = (form) => drafts[keyOf(form)]?.version ?? form.dataset.version;

// The user has been told what changed, so the next try is made against what the page shows now.
export function catchUp(form) {
  const draft = drafts[keyOf(form)];
  if (draft) draft.version = form.dataset.version;
  store();
}

// Returns what to call once the form is sent. Whatever is typed meanwhile stays.
export function whenSent(form) {
  const key = keyOf(form);
  const sent = JSON.stringify(drafts[key]);
  return () => {
    if (JSON.stringify(drafts[key]) !== sent) return;
    delete drafts[key];
    form.reset();
    store();
  };
}

// Drafts that the user may have forgotten: first those whose form has gone, as after a colleague's action.
function unsent() {
  const ofPage = Object.keys(drafts).filter((key) => key.startsWith(pageKey()));
  const shown = formsOfPage().map(keyOf);
  const orphans = ofPage.filter((key) => !shown.includes(key) && textOf(key));
  if (orphans.length) {
    return { keys: orphans, why: text("formGone"), typed: orphans.map(textOf).join("\n") };
  }
  const keys = ofPage.filter((key) => shown.includes(key) && restored.has(drafts[key]));
  return { keys, why: text("restored"), typed: "" };
}

// Call it whenever the page has changed.
export function restore() {
  for (const form of formsOfPage()) {
    const draft = drafts[keyOf(form)];
    for (const field of form.querySelectorAll("input, select, textarea")) {
      const typed = draft?.fields[nameOf(field)];
      if (!typed || (field.value === typed.value && field.checked === typed.checked)) continue;
      Object.assign(field, { value: typed.value, checked: typed.checked });
      field.closest("details")?.setAttribute("open", "");
      restored.add(draft);
    }
  }
  const { keys, why, typed } = unsent();
  byId("unsent").hidden = !keys.length;
  byId("unsent-why").textContent = why;
  if (byId("unsent-text").textContent !== typed) byId("unsent-text").textContent = typed; // or a selection would be lost
  dispatchEvent(new Event("pagechange")); // for scripts that draw from the page and its fields
}

export function discardUnsent() {
  const { keys } = unsent();
  for (const form of formsOfPage()) if (keys.includes(keyOf(form))) form.reset();
  for (const key of keys) delete drafts[key];
  store();
  restore();
}
