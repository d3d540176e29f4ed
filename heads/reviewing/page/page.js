const one = (selector) => document.querySelector(selector);
const all = (selector) => [...document.querySelectorAll(selector)];
const { duration, fps, confidence } = JSON.parse(one("#data").textContent);
const video = one("video");
const tracks = one("#tracks");
const NUDGE_S = 0.001; // so that rounding never lands just before a boundary
const KEYS_S = { ArrowLeft: -1, ArrowRight: 1, PageDown: -10, PageUp: 10, Home: -duration, End: duration };

function show() {
  const time = Math.min(video.currentTime, duration - NUDGE_S);
  one("#cursor").style.left = `${(100 * time) / duration}%`;
  tracks.setAttribute("aria-valuenow", Math.floor(time));
  for (const line of all("[data-now]")) {
    const spans = all(`[data-ribbon="${line.dataset.now}"] .span`);
    const span = spans.find(({ dataset }) => dataset.start <= time && time < dataset.end);
    const chip = line.querySelector(".chip");
    chip.textContent = span ? span.textContent : "no label";
    chip.style.background = span ? span.style.background : "";
    chip.style.color = span ? span.style.color : "";
    line.querySelector(".about").textContent = span ? span.dataset.about : "";
  }
  const sample = Math.min(Math.floor(time * fps), confidence.length - 1);
  one("#confidence").textContent = `${confidence[sample]}% sure`;
}

function seek(time) {
  video.currentTime = Math.max(0, Math.min(time + NUDGE_S, duration - NUDGE_S));
  show();
}

function seekToPointer(event) {
  const box = tracks.getBoundingClientRect();
  seek((duration * (event.clientX - box.left)) / box.width);
}

function seekToAddress(address) {
  const match = /^#t=(\d+\.?\d*)$/.exec(address);
  if (match) seek(Number(match[1]));
}

function follow() {
  show();
  if (!video.paused) requestAnimationFrame(follow);
}

video.addEventListener("play", follow);
video.addEventListener("timeupdate", show);
const reportMissing = () => (one("#no-video").hidden = !video.error);
video.addEventListener("error", reportMissing);

tracks.addEventListener("pointerdown", (event) => {
  tracks.setPointerCapture(event.pointerId);
  seekToPointer(event);
});
tracks.addEventListener("pointermove", (event) => {
  if (tracks.hasPointerCapture(event.pointerId)) seekToPointer(event);
});
tracks.addEventListener("keydown", (event) => {
  if (event.key in KEYS_S) seek(video.currentTime + KEYS_S[event.key]);
  else if (event.key === " ") video.paused ? video.play() : video.pause();
  else return;
  event.preventDefault();
});

for (const link of all('a[href^="#t="]')) {
  link.addEventListener("click", () => {
    seekToAddress(link.hash);
    video.scrollIntoView({ block: "nearest", behavior: "smooth" });
  });
}
window.addEventListener("hashchange", () => seekToAddress(location.hash));

// The buttons named "group" choose among the elements with data-group, and so on.
document.addEventListener("change", ({ target }) => {
  for (const part of all(`[data-${target.name}]`)) part.hidden = part.dataset[target.name] !== target.value;
});

reportMissing();
seekToAddress(location.hash);
show();
