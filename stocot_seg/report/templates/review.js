// The case list, the reviewer's decisions and the input handlers. `viewer` is defined by masks.js or classes.js.

const STORAGE_KEY = `stocot-${audit}`;
const decisions = new Map(JSON.parse(localStorage.getItem(STORAGE_KEY) ?? "[]"));
const [caseList, findingList] = ["cases", "findings"].map(getElement);
let currentIndex = 0;

const caseRows = cases.map((entry, index) => {
  const row = appendElement("li", "", caseList);
  appendElement("span", entry.id, row).title = entry.id;
  appendElement("span", entry.suspicion.toFixed(2), row);
  row.classList.toggle("unflagged", !entry.flagged);
  row.onclick = () => selectCase(index);
  return row;
});

function applyFilters() {
  const filters = ["kind", "structure"].map(getElement).filter((select) => select.value);
  const matchesFilters = (finding) => filters.every((select) => finding[select.id] === select.value);
  cases.forEach((entry, index) => (caseRows[index].hidden = filters.length > 0 && !entry.findings.some(matchesFilters)));
  const firstVisibleIndex = caseRows.findIndex((row) => !row.hidden);
  if (firstVisibleIndex >= 0) selectCase(firstVisibleIndex);
  document.activeElement.blur();
}

// Selects the next (1) or the previous (-1) case that passes the filters.
function moveSelection(direction) {
  let index = currentIndex + direction;
  while (caseRows[index]?.hidden) index += direction;
  if (caseRows[index]) selectCase(index);
}

function selectCase(index) {
  const [entry, row] = [cases[index], caseRows[index]];
  caseRows[currentIndex].ariaCurrent = false;
  row.ariaCurrent = true;
  currentIndex = index;
  const top = row.offsetTop - caseList.offsetTop;
  caseList.scrollTop = Math.min(top, Math.max(caseList.scrollTop, top + 2 * row.offsetHeight - caseList.clientHeight));
  getElement("title").textContent = entry.id;
  findingList.replaceChildren();
  for (const { structure, kind, detail } of entry.findings) appendElement("li", `${structure}: ${kind} (${detail})`, findingList);
  if (!entry.changed) appendElement("li", "No change is proposed.", findingList);
  renderDecisions();
  viewer.loadView(JSON.parse(getElement(`view-${index}`).textContent), () => currentIndex === index);
}

function recordDecision(decision) {
  if (caseRows[currentIndex].hidden) return;
  if (decision !== "skip") decisions.set(cases[currentIndex].id, decision);
  else decisions.delete(cases[currentIndex].id);
  localStorage.setItem(STORAGE_KEY, JSON.stringify([...decisions]));
  renderDecisions();
  moveSelection(1);
}

function renderDecisions() {
  cases.forEach((entry, index) => (caseRows[index].dataset.decision = decisions.get(entry.id) ?? ""));
  for (const id of ["accept", "reject"]) getElement(id).ariaPressed = decisions.get(cases[currentIndex].id) === id;
  getElement("decision-count").textContent = `${decisions.size} of ${cases.length} decided`;
}

function downloadDecisions() {
  const content = JSON.stringify({ format: 1, audit, decisions: Object.fromEntries(decisions) }, null, 2);
  const href = URL.createObjectURL(new Blob([content], { type: "application/json" }));
  Object.assign(document.createElement("a"), { href, download: "decisions.json" }).click();
}

function stepSlider(slider, stepCount) {
  slider.stepUp(stepCount);
  viewer.drawView();
}

for (const key of ["kind", "structure"]) {
  const values = new Set(cases.flatMap((entry) => entry.findings.map((finding) => finding[key])));
  for (const value of [...values].sort()) appendElement("option", value, getElement(key)).value = value;
  getElement(key).onchange = applyFilters;
}
for (const decision of ["accept", "reject", "skip"]) getElement(decision).onclick = () => recordDecision(decision);
for (const input of document.querySelectorAll("input")) input.oninput = viewer.drawView;
getElement("save").onclick = downloadDecisions;
onresize = viewer.drawView;
for (const canvas of canvases) {
  canvas.onwheel = (event) => {
    event.preventDefault();
    if (event.ctrlKey || sliceSlider.disabled) stepSlider(zoomSlider, -3 * Math.sign(event.deltaY));
    else stepSlider(sliceSlider, Math.sign(event.deltaY));
  };
}
const KEY_BINDINGS = {
  a: () => recordDecision("accept"),
  r: () => recordDecision("reject"),
  s: () => recordDecision("skip"),
  c: () => getElement("contours")?.click(),
  arrowdown: () => moveSelection(1),
  arrowup: () => moveSelection(-1),
  arrowright: () => stepSlider(sliceSlider, 1),
  arrowleft: () => stepSlider(sliceSlider, -1),
  "+": () => stepSlider(zoomSlider, 5),
  "=": () => stepSlider(zoomSlider, 5),
  "-": () => stepSlider(zoomSlider, -5),
};
onkeydown = (event) => {
  const action = KEY_BINDINGS[event.key.toLowerCase()];
  if (!action || event.ctrlKey || event.metaKey || event.altKey || event.target.tagName === "SELECT") return;
  event.preventDefault();
  action();
};
selectCase(0);
