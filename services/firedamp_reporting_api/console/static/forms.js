// A form with data-method is sent to the API's route in its action, as JSON. An empty field is left out.
import { versionOf } from "./drafts.js";
import { languageHeader, text } from "./texts.js";

const TIMEOUT_MS = 60_000;

// Its message is for the user. `status` is 0 if no answer came.
class Refusal extends Error {
  constructor(message, status, consequences) {
    super(message);
    Object.assign(this, { status, consequences });
  }
}

// Null for whatever could be read in two ways, such as 1,500 in English or 1.500 in Polish. A point is otherwise taken in
// every language, since a number pad may have no comma. A Chinese keyboard types wide digits and marks.
function numberOf(field) {
  const typed = field.value.trim().replace(/[０-９．，－]/g, (wide) => wide.normalize("NFKC")).replace("。", ".");
  const mark = text("decimalMark");
  if (mark !== "." && /^[+-]?[1-9]\d{0,2}\.\d{3}$/.test(typed)) return null;
  const plain = typed.replace(mark, ".");
  return /^[+-]?(\d+\.?\d*|\.\d+)$/.test(plain) && Number.isFinite(Number(plain)) ? Number(plain) : null;
}

function checkNumbers(form) {
  const wrong = [...form.querySelectorAll("[data-number]")].find((field) => field.value && numberOf(field) === null);
  if (!wrong) return;
  const why = text("notANumber", { field: wrong.closest("label").firstChild.textContent.trim() });
  throw new Refusal(text("notDone", { why }), 422);
}

function valueOf(field) {
  if (field.type === "checkbox") return field.checked;
  if (field.value === "") return "removable" in field.dataset ? null : undefined;
  if ("number" in field.dataset) return numberOf(field) ?? field.value;
  if ("json" in field.dataset) return JSON.parse(field.value);
  return field.type === "number" ? field.valueAsNumber : field.value;
}

function fieldsOf(form) {
  const body = {};
  for (const field of form.querySelectorAll("[name]")) {
    const { key, item } = field.dataset;
    if (key !== undefined) body[field.name] = { ...body[field.name], [key]: valueOf(field) };
    else if (item !== undefined) body[field.name] = [...(body[field.name] ?? []), ...(field.checked ? [item] : [])];
    else body[field.name] = valueOf(field);
  }
  return body;
}

// The API names a field by its key, as in "body.sites: choose at least 1". The user knows it by its label.
function withLabels(form, detail) {
  return detail.replace(/(^|; )(body\.|query\.)?(\w+)(?:\.[^:]*)?: /g, (whole, before, place, name) => {
    const field = form.querySelector(`[name="${name}"]`);
    const label = field?.closest("fieldset")?.querySelector("legend") ?? field?.closest("label")?.firstChild;
    if (!label && !place) return whole;
    return `${before && ". "}${label ? `${label.textContent.trim()}: ` : ""}`;
  });
}

const urlOf = (form, button) => button?.getAttribute("formaction") ?? form.getAttribute("action");

// It differs if anything that would be sent does.
export const fingerprint = (form, button) => JSON.stringify([urlOf(form, button), fieldsOf(form), versionOf(form)]);

// Resolves to the API's answer, or throws a Refusal.
export async function send(form, button, confirmed) {
  checkNumbers(form);
  const method = form.dataset.method;
  const headers = { ...languageHeader(), "X-CSRF-Token": document.getElementById("pulse").dataset.csrf ?? "" };
  if (versionOf(form)) headers["If-Match"] = `"${versionOf(form)}"`;
  const query = new URLSearchParams(method === "DELETE" ? new FormData(form) : { confirmed });
  let body;
  if (form.enctype === "multipart/form-data") body = new FormData(form);
  else if (method !== "DELETE") {
    headers["Content-Type"] = "application/json";
    body = JSON.stringify(fieldsOf(form));
  }
  const url = urlOf(form, button).replace("{site}", () => encodeURIComponent(form.querySelector("[data-site]").value));
  const options = { method, headers, body, signal: AbortSignal.timeout(TIMEOUT_MS) };
  const response = await fetch(`${url}?${query}`, options).catch(() => {
    throw new Refusal(text("noAnswer"), 0);
  });
  const answer = await response.json().catch(() => ({}));
  if (response.ok) return { ...answer, pending: response.status === 202 };
  const detail = response.status === 500 ? text("failed") : withLabels(form, answer.detail ?? response.statusText).trim();
  const why = /[.?。？]$/.test(detail) ? detail : text("sentence", { sentence: detail });
  throw new Refusal(text("notDone", { why }), response.status, answer.consequences);
}
