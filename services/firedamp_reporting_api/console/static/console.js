// Keeps the screen fresh, and says so when it is not. Pages change in place: loading one anew can cost the horn its
// permission to sound, and with the server down would put the browser's error page over the warning.
import * as drafts from "./drafts.js";
import { fingerprint, send } from "./forms.js";
import * as horn from "./horn.js";
import { refreshInPlace } from "./refresh.js";
import { languageHeader, text } from "./texts.js";

const BANNER_EVERY_MS = 1000;
const LOST_AFTER_MS = 6000;
const TIMEOUT_MS = 15_000;
const SETTLE_MS = 1000;
const DAY_MS = 86_400_000;
const OTHER_PARTS_WITH_WORDS = ["texts", "skip", "lost", "signed-out", "no-sound", "discard"];

const byId = (id) => document.getElementById(id);
const signedIn = () => "csrf" in byId("pulse").dataset;
const opened = Date.now();
let signedOut = false;
let renewed = 0;
let visit = 0;

// On a phone a table's rows are stacked, and each cell needs its column's heading.
function labelCells(page) {
  for (const table of page.querySelectorAll(".scroll > table:has(thead)")) {
    const headings = table.tHead.rows[0].cells;
    for (const cell of table.querySelectorAll("td")) cell.dataset.label = cell.textContent.trim() && (headings[cell.cellIndex]?.textContent ?? "");
  }
}

async function fetchPage(url, headers = {}) {
  const response = await fetch(url, { headers, signal: AbortSignal.timeout(TIMEOUT_MS) });
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (!page.getElementById("pulse")) throw new Error(`The server answered ${response.status}`);
  labelCells(page);
  return { page, url: response.url, status: response.status };
}

// A part of the screen that is fetched again and again.
class Region {
  constructor(id, url, everyMs, headers = () => ({})) {
    Object.assign(this, { id, url, everyMs, headers, request: 0, waiting: false });
    this.reset();
  }

  reset() {
    this.asked = this.answered = Date.now();
    this.request += 1;
    this.waiting = false;
  }

  get stale() {
    return this.everyMs() > 0 && Math.abs(Date.now() - this.answered) > this.everyMs() + LOST_AFTER_MS;
  }

  get due() {
    return this.everyMs() > 0 && !this.waiting && Math.abs(Date.now() - this.asked) >= this.everyMs();
  }

  async refresh() {
    const request = ++this.request;
    this.asked = Date.now();
    this.waiting = true;
    const fetched = await fetchPage(this.url(), this.headers()).catch(() => null);
    if (request !== this.request) return;
    this.waiting = false;
    if (!fetched) return;
    signedOut = !("csrf" in fetched.page.getElementById("pulse").dataset);
    if (signedOut) return;
    // Another tab has signed in as someone else. The old name must not stand over the new user's buttons.
    const { user } = fetched.page.getElementById("pulse").dataset;
    if (user !== byId("pulse").dataset.user) return switchUser(user);
    const { lang } = fetched.page.documentElement; // the banner has none
    if (lang && lang !== document.documentElement.lang) return go(location.href, { remember: false });
    refreshInPlace(byId(this.id), fetched.page.getElementById(this.id));
    drafts.restore();
    if (this.asked > byId("toast").unansweredAt) tell(text("answersAgain"));
    this.answered = Date.now();
  }
}

const alarmBanner = new Region("pulse", () => "/pulse", () => (signedIn() ? BANNER_EVERY_MS : 0), languageHeader);
const content = new Region("page", () => location.href, () => 1000 * (byId("page").dataset.refreshS ?? 0));

function tick() {
  for (const region of [alarmBanner, content]) if (region.due) region.refresh();
  const stale = [alarmBanner, content].filter((region) => region.stale);
  const out = signedOut && signedIn();
  const blind = out || stale.length > 0;
  document.body.classList.toggle("stale", blind);
  byId("signed-out").hidden = !out;
  byId("lost").hidden = out || !blind;
  if (stale.length) {
    const seconds = Math.round(Math.abs(Date.now() - stale[0].answered) / 1000);
    byId("lost-for").textContent = seconds < 120 ? text("seconds", { seconds }) : text("minutes", { minutes: Math.floor(seconds / 60) });
  }
  byId("no-sound").hidden = !signedIn() || horn.canSound() || Date.now() - opened < 500;

  const { level, causes } = byId("pulse").dataset;
  const sounding = level === "alarm" || level === "warning" || !blind ? level : "lost";
  const quiet = horn.follow(sounding, [...(causes?.split(" ") ?? []), ...(blind ? ["lost"] : [])]);
  const silence = byId("silence");
  if (silence) Object.assign(silence, { hidden: !sounding, textContent: text(quiet ? "silenced" : "silence") });

  // This renews the cookie, so that a wall display is never signed out.
  if (signedIn() && Date.now() - renewed > DAY_MS) {
    renewed = Date.now();
    fetch("/v1/session").catch(() => {});
  }
}

function tell(words, failed = false, unanswered = false) {
  const toast = byId("toast");
  const unansweredAt = unanswered ? Date.now() : undefined;
  Object.assign(toast, { textContent: words, hidden: false, className: failed ? "failed" : "", unansweredAt });
  clearTimeout(toast.timer);
  if (!failed) toast.timer = setTimeout(() => (toast.hidden = true), 5000);
}

async function switchUser(user) {
  await go(location.href, { remember: false });
  tell(text("otherUser", { user }), true);
}

async function go(wanted, { remember = true, fromForm = false } = {}) {
  const mine = ++visit;
  const fetched = await fetchPage(wanted).catch(() => null);
  if (mine !== visit) return;
  if (!fetched) return tell(text("notOpened"), true, true);
  if (fromForm && fetched.status === 422) return tell(fetched.page.getElementById("why").textContent, true);
  if (remember) history.pushState(null, "", fetched.url);
  document.title = fetched.page.title;
  const { lang } = fetched.page.documentElement;
  const others = lang === document.documentElement.lang ? [] : OTHER_PARTS_WITH_WORDS;
  document.documentElement.lang = lang;
  for (const id of ["bar", "pulse", "page", ...others]) byId(id).replaceWith(fetched.page.getElementById(id));
  for (const region of [alarmBanner, content]) region.reset();
  drafts.restore();
  signedOut = false;
  if (byId("toast").className) byId("toast").hidden = true;
  scrollTo(0, 0);
  (byId("page").querySelector("[autofocus]") ?? byId("page")).focus({ preventScroll: true });
}

function afterSignIn() {
  const next = new URLSearchParams(location.search).get("next") ?? "";
  return location.origin + (next.startsWith("/") ? next : "/");
}

const refreshAll = () => Promise.all([alarmBanner.refresh(), content.refresh()]);

// Not confirm(), which would stop the horn for as long as it stood open. A press counts while the question is shown.
function ask(form, button, consequences) {
  tell([...consequences, text("pressAgain")].join("\n"), true);
  form.asked = { about: fingerprint(form, button), question: byId("toast").textContent };
}

function isConfirmed(form, button) {
  const { hidden, textContent } = byId("toast");
  return !hidden && form.asked?.question === textContent && form.asked.about === fingerprint(form, button);
}

// A second tap would land on the next alarm's button, which moves into the place of the first.
function holdAcknowledgeButtons(ms) {
  document.body.classList.add("settling");
  clearTimeout(document.body.settleTimer);
  document.body.settleTimer = setTimeout(() => document.body.classList.remove("settling"), ms);
}

async function submit(form, button) {
  if (form.sending) return;
  const { then, secret, confirm } = form.dataset;
  const done = button?.dataset.done ?? form.dataset.done;
  const confirmed = isConfirmed(form, button);
  if (confirm && !confirmed) return ask(form, button, [confirm]);
  const acknowledges = form.matches(".acknowledge");
  const clear = drafts.whenSent(form);
  form.sending = true;
  if (acknowledges) holdAcknowledgeButtons(TIMEOUT_MS);
  try {
    const answer = await send(form, button, confirmed);
    byId("toast").hidden = true;
    clear();
    if (then) await go(then === "next" ? afterSignIn() : then);
    else await refreshAll();
    if (secret) form.querySelector("output").textContent = answer[secret];
    if (done) tell(answer.pending ? text("pending") : done);
  } catch (refusal) {
    if (refusal.consequences) return ask(form, button, refusal.consequences);
    if (refusal.status === 409 || refusal.status === 412) await refreshAll();
    if (refusal.status === 412) drafts.catchUp(form);
    const advice = refusal.status === 412 ? `\n${text("sendAgain")}` : "";
    tell(refusal.message + advice, true, refusal.status === 0);
  } finally {
    form.sending = false;
    if (acknowledges) holdAcknowledgeButtons(SETTLE_MS);
  }
}

addEventListener("submit", (event) => {
  const form = event.target;
  if (form.target) return;
  event.preventDefault();
  if (form.dataset.method) submit(form, event.submitter);
  else {
    const filled = [...new FormData(form, event.submitter)].filter(([, value]) => value);
    go(`${location.pathname}?${new URLSearchParams(filled)}`, { fromForm: true });
  }
});

addEventListener("click", async (event) => {
  // The second click of a double click would land on the next alarm's button.
  if (event.detail > 1 && event.target.closest("button")) return event.preventDefault();
  const link = event.target.closest("a[href]:not([target], [download])");
  if (link && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
    event.preventDefault();
    if (link.hash) byId(link.hash.slice(1)).focus();
    else go(link.href);
  } else if (event.target.id === "horn-test") {
    const played = await horn.test();
    tell(text(played ? "hornSounded" : "cannotSound"), !played);
  } else if (event.target.id === "silence") horn.silence();
  else if (event.target.id === "discard") drafts.discardUnsent();
  else if (event.target.id === "toast") event.target.hidden = true;
});

labelCells(document);
drafts.restore();
addEventListener("popstate", () => go(location.href, { remember: false }));
document.addEventListener("visibilitychange", tick);
new Worker("/static/ticker.js").onmessage = tick;
setInterval(tick, 1000); // in case the worker could not be loaded
