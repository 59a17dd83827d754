// The plan's zoom, its upload, and the replay of an event. The server has judged and worded every step.
import "./plan-editor.js";

const STEP_EVERY_MS = 100;
const GRADES = ["green", "blue", "unknown", "orange", "red"];

const byId = (id) => document.getElementById(id);
let parsed = {};
let playing = null;

function showStep() {
  const [section, slider] = [byId("replay"), byId("replay-time")];
  if (playing && playing.slider !== slider) pause();
  if (!section) return;
  const text = section.dataset.replay;
  if (parsed.text !== text) parsed = { text, ...JSON.parse(text) };
  const step = Math.round((slider.value - slider.min) / slider.step);
  const cards = new Map([...section.querySelectorAll("[data-card]")].map((card) => [card.dataset.card, card]));
  for (const { name, looks, steps } of parsed.sensors) {
    const [grade, live, value, words] = looks[steps[step]];
    const card = cards.get(name);
    for (const it of GRADES) card.classList.toggle(it, it === grade);
    card.classList.toggle("blind", !live);
    write(card.querySelector(".value"), value);
    write(card.querySelector(".badge"), words);
  }
  write(byId("replay-moment"), parsed.times[step]);
  slider.setAttribute("aria-valuetext", parsed.times[step]);
  write(byId("replay-play"), byId("replay-play").dataset[playing ? "pause" : "play"]);
}

// Writing the same text again would lose a selection, or a click that is under way.
function write(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

function pause() {
  clearInterval(playing?.timer);
  playing = null;
}

function play() {
  const slider = byId("replay-time");
  // From the start, unless the user has chosen a time.
  if ([slider.max, slider.defaultValue].includes(slider.value)) slider.value = slider.min;
  const advance = () => {
    slider.stepUp();
    if (slider.value === slider.max) pause();
    showStep();
  };
  playing = { slider, timer: setInterval(advance, STEP_EVERY_MS) };
}

// After a change of size, what matters most is in the middle.
function centre(plan) {
  const frame = plan.querySelector(".plan-window");
  const wanted = [".chosen", ".red", ".orange", ".plan-card", "img"].map((it) => frame.querySelector(it)).find(Boolean);
  const [inner, outer] = [wanted, frame].map((element) => element.getBoundingClientRect());
  frame.scrollBy(inner.x - outer.x + (inner.width - outer.width) / 2, inner.y - outer.y + (inner.height - outer.height) / 2);
}

addEventListener("input", ({ target }) => {
  if (target.id === "replay-time") {
    pause();
    showStep();
  } else if (target.name === "plan-zoom") centre(target.closest(".plan"));
  else if (target.dataset.maxBytes) {
    // The server would refuse it unread, which a browser can take for a lost connection.
    target.setCustomValidity(target.files[0]?.size > Number(target.dataset.maxBytes) ? target.dataset.tooLarge : "");
    if (target.validity.customError) target.reportValidity();
  }
});

addEventListener("click", ({ target }) => {
  if (target.id !== "replay-play") return;
  if (playing) pause();
  else play();
  showStep();
});

addEventListener("pagechange", showStep);
showStep();
