// The scripts' texts come with the page, in its language: see script_texts.html.
export function text(name, values = {}) {
  const texts = JSON.parse(document.getElementById("texts").textContent);
  return texts[name].replace(/\{(\w+)\}/g, (_, key) => values[key]);
}

// For a request whose answer is shown on this page.
export const languageHeader = () => ({ "X-Console-Language": document.documentElement.lang });
