"use strict";

function element(tag, text = "") {
  const made = document.createElement(tag);
  made.textContent = text;
  return made;
}

// Figures sort from the largest and words from A. Empty cells stay at the end.
function sortBy(heading) {
  const table = heading.closest("table");
  const isText = heading.classList.contains("text");
  const was = heading.getAttribute("aria-sort");
  const ascending = was ? was === "descending" : isText;
  table.querySelectorAll("th").forEach((other) => other.removeAttribute("aria-sort"));
  heading.setAttribute("aria-sort", ascending ? "ascending" : "descending");
  const sign = ascending ? 1 : -1;
  const rows = [...table.tBodies[0].rows].sort((first, second) => {
    const [a, b] = [first, second].map((row) => row.cells[heading.cellIndex]);
    if (isText) return sign * a.textContent.localeCompare(b.textContent, "en", { numeric: true });
    const [x, y] = [a, b].map((cell) => parseFloat(cell.dataset.value));
    return isNaN(x) - isNaN(y) || sign * (x - y) || 0;
  });
  table.tBodies[0].append(...rows);
}

async function unpack(packed) {
  const bytes = Uint8Array.from(atob(packed), (char) => char.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Uint16Array(await new Response(stream).arrayBuffer());
}

function ribbon(labels, data) {
  const canvas = element("canvas");
  [canvas.width, canvas.height] = [Math.min(labels.length, 4000), 1];
  const pen = canvas.getContext("2d");
  const sampleAt = (share) => Math.max(0, Math.min(Math.floor(share * labels.length), labels.length - 1));
  for (let x = 0; x < canvas.width; x++) {
    pen.fillStyle = data.colours[labels[sampleAt((x + 0.5) / canvas.width)]];
    pen.fillRect(x, 0, 1, 1);
  }
  canvas.onmousemove = (event) => {
    const sample = sampleAt(event.offsetX / canvas.clientWidth);
    canvas.title = `${(sample / data.fps).toFixed(1)} s: ${data.gestures[labels[sample]]}`;
  };
  return canvas;
}

function showVideo(viewer, data, unpacked, index) {
  const start = data.lengths.slice(0, index).reduce((sum, length) => sum + length, 0);
  const [truth, ...guesses] = unpacked.map((all) => all.subarray(start, start + data.lengths[index]));
  const seconds = `${(truth.length / data.fps).toFixed(0)} s`;
  const cells = [element("span", "Truth"), ribbon(truth, data), element("span", seconds)];
  const scored = truth.filter(Boolean).length;
  data.models.forEach((model, number) => {
    const shown = guesses[number].map((guess, sample) => truth[sample] && guess);
    const right = shown.filter((guess, sample) => guess && guess === truth[sample]).length;
    const name = element("span", model.name);
    name.append(element("small", model.facts));
    const accuracy = scored ? `${((100 * right) / scored).toFixed(1)}%` : "";
    cells.push(name, ribbon(shown, data), element("output", accuracy));
  });
  viewer.querySelector(".ribbons").replaceChildren(...cells);
}

async function startViewer(viewer) {
  const data = JSON.parse(viewer.querySelector("script").textContent);
  const unpacked = await Promise.all([data.truth, ...data.models.map((m) => m.labels)].map(unpack));
  data.gestures.forEach((gesture, number) => {
    const [entry, swatch] = [element("span", gesture), element("i")];
    swatch.className = "swatch";
    swatch.style.background = data.colours[number];
    entry.prepend(swatch);
    viewer.querySelector(".key").append(entry);
  });
  const menu = viewer.querySelector("select");
  menu.append(...data.videos.map((video) => element("option", video)));
  menu.onchange = () => showVideo(viewer, data, unpacked, menu.selectedIndex);
  menu.onchange();
}

// Paper cannot scroll, so a table that is wider than the page shrinks to fit it.
function fitForPrint(table) {
  const [pageWidth, printScale] = [660, 11 / 16];
  table.style.width = "min-content";
  table.style.setProperty("--fit", Math.min(1, pageWidth / (table.offsetWidth * printScale)));
  table.style.width = "";
}

document.querySelectorAll(".table th").forEach((th) => (th.onclick = () => sortBy(th)));
document.querySelectorAll(".table table").forEach(fitForPrint);
document.querySelectorAll(".viewer").forEach(startViewer);
