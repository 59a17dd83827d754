// A hidden tab's timers can be slowed to one a minute. A worker's are not, so a minimised console still sounds.
setInterval(() => postMessage(null), 250);
