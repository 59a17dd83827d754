// A form with data-method is sent to the API's route in its action, as JSON. An empty field is left out.
const TIMEOUT_MS = 60_000;

// A field with data-seen tells the API what the user had seen. It keeps the value that it had when typing began,
// whatever a refresh brings.
const seenFields = (form) => form?.querySelectorAll("[data-seen]") ?? [];
addEventListener("input", (event) => seenFields(event.target.form).forEach((field) => (field.seen ??= field.value)));
addEventListener("reset", (event) => seenFields(event.target).forEach((field) => (field.seen = undefined)));

function valueOf(field) {
  if ("seen" in field.dataset) return Number(field.seen ?? field.value);
  if (field.type === "checkbox") return field.checked;
  if (field.value === "") return "removable" in field.dataset ? null : undefined;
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

// Resolves to the API's answer, and throws an error whose message is for the user.
export async function send(form, button) {
  const method = form.dataset.method;
  const headers = { "X-CSRF-Token": document.getElementById("pulse").dataset.csrf ?? "" };
  let url = button?.getAttribute("formaction") ?? form.getAttribute("action");
  let body;
  if (form.enctype === "multipart/form-data") body = new FormData(form);
  else if (method === "DELETE") url += `?${new URLSearchParams(new FormData(form))}`;
  else {
    headers["Content-Type"] = "application/json";
    body = JSON.stringify(fieldsOf(form));
  }
  url = url.replace("{site}", () => encodeURIComponent(form.querySelector("[data-site]").value));
  const response = await fetch(url, { method, headers, body, signal: AbortSignal.timeout(TIMEOUT_MS) }).catch(() => {
    throw new Error("Firedamp did not answer, so this may not have been done.");
  });
  const answer = await response.json().catch(() => ({}));
  // The user is now told to look again, so the next try speaks of what the screen shows now.
  if (response.status === 409) for (const field of seenFields(form)) field.seen &&= field.value;
  if (!response.ok) throw new Error(`Not done. ${answer.detail ?? response.statusText}`);
  return { ...answer, pending: response.status === 202 };
}
