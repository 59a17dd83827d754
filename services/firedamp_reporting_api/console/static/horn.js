// Each level has a sound of its own: [how often it repeats, its notes in hertz].
const SOUNDS = {
  alarm: [1000, [950, 750, 950, 750]],
  warning: [2500, [750, 750]],
  advisory: [8000, [560]],
  lost: [4000, [440, 330]],
};
const NOTE_S = 0.2;
const SILENCE_MS = 60_000;

const audio = window.AudioContext ? new AudioContext() : null;
let sounded = { level: "", at: 0 };
let silenced = { causes: [], until: 0 };
let standing = [];

// Browsers allow sound only once the page has been touched.
for (const touch of ["click", "keydown"]) addEventListener(touch, () => audio?.resume(), true);

export const canSound = () => audio?.state === "running";

function play(level) {
  sounded = { level, at: Date.now() };
  SOUNDS[level][1].forEach((frequency, place) => {
    const start = audio.currentTime + place * NOTE_S;
    const note = new OscillatorNode(audio, { type: "square", frequency });
    note.connect(new GainNode(audio, { gain: 0.2 })).connect(audio.destination);
    note.start(start);
    note.stop(start + NOTE_S * 0.8);
  });
}

export async function test() {
  await Promise.race([audio?.resume(), new Promise((resolve) => setTimeout(resolve, 500))]);
  if (canSound()) play("alarm");
  return canSound();
}

export function silence() {
  silenced = { causes: standing, until: Date.now() + SILENCE_MS };
}

// Returns whether it is silenced. A cause that is new since then, or has come back, sounds at once.
export function follow(level, causes) {
  standing = causes;
  silenced.causes = silenced.causes.filter((cause) => causes.includes(cause));
  const quiet = Date.now() < silenced.until && causes.every((cause) => silenced.causes.includes(cause));
  const due = level && (level !== sounded.level || Math.abs(Date.now() - sounded.at) >= SOUNDS[level][0]);
  if (due && !quiet && canSound()) play(level);
  return quiet;
}
