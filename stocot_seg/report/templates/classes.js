// The viewer for class labels: a 2D image, a volume or a signal, next to its given and proposed labels.

const viewer = {
  // Loads the output of `encode_sample_view`, unless another case is selected while its image decodes.
  async loadView(data, isCurrent) {
    renderLabelTable(data.labels);
    if (data.traces) {
      view = { ...data, values: Int8Array.from(atob(data.traces), (character) => character.charCodeAt(0)) };
      resetSliceSlider(Math.ceil(view.length / view.page), 0);
    } else {
      const image = await decodeImage(data.image);
      if (!isCurrent()) return;
      const extent = data.size.map((size, axis) => size * data.spacing[axis]);
      view = { ...data, image, extent, centre: extent.map((size) => size / 2) };
      resetSliceSlider(view.numbers.length, view.numbers.length >> 1);
    }
    zoomSlider.value = 1;
    sliceSlider.parentElement.hidden = sliceSlider.disabled;
    canvases[0].classList.toggle("traces", Boolean(data.traces));
    viewer.drawView();
  },

  drawView() {
    if (!view) return;
    if (view.values) return drawTraces(canvases[0]);
    drawSlice(canvases[0]);
    drawOrientationLetters(canvases[0]);
  },
};

function renderLabelTable(rows) {
  getElement("labels").replaceChildren();
  for (const { name, given, proposed, probability } of rows) {
    const row = appendElement("tr", "", getElement("labels"));
    row.classList.toggle("changed", given !== proposed);
    for (const text of [name, given, proposed, probability.toFixed(2)]) appendElement("td", text, row);
  }
}

// Draws one page of a signal. An ECG has the standard grid, at 25 mm/s and 10 mm/mV, and a 1 mV calibration pulse.
// Twelve leads are laid out in six rows and two columns, with 5 s per page.
function drawTraces(canvas) {
  const { names, length, page: pageLength, rate: rateHz, unit: scales, paper: isEcg } = view;
  const columnCount = names.length > 6 ? 2 : 1;
  const rowCount = Math.ceil(names.length / columnCount);
  const columnMm = isEcg ? (25 * pageLength) / rateHz + 8 : 260 / columnCount;
  const rowMm = 25;
  const [widthMm, heightMm] = [columnCount * columnMm, rowCount * rowMm + 10];
  canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
  canvas.height = Math.round((canvas.width * heightMm) / widthMm);
  const context = canvas.getContext("2d");
  context.scale(canvas.width / widthMm, canvas.width / widthMm);
  context.fillStyle = "#fffafa";
  context.fillRect(0, 0, widthMm, heightMm);
  for (const [stepMm, colour] of isEcg ? [[1, "#fbe3e3"], [5, "#eeb0b0"]] : []) {
    context.beginPath();
    for (let x = 0; x < widthMm; x += stepMm) context.rect(x, 0, 0, heightMm);
    for (let y = 0; y < heightMm; y += stepMm) context.rect(0, y, widthMm, 0);
    Object.assign(context, { strokeStyle: colour, lineWidth: 0.15 }).stroke();
  }
  const start = sliceSlider.value * pageLength;
  const stop = Math.min(start + pageLength, length);
  const gain = 10 * zoomSlider.value; // mm per mV
  Object.assign(context, { strokeStyle: "black", fillStyle: "black", lineWidth: 0.3, lineJoin: "round", font: "3.5px system-ui" });
  names.forEach((name, lead) => {
    const [left, baseline] = [Math.floor(lead / rowCount) * columnMm, ((lead % rowCount) + 0.6) * rowMm];
    context.fillText(name, left + 8, baseline - 10);
    context.beginPath();
    if (isEcg) for (const [x, y] of [[0.5, 0], [1.5, 0], [1.5, 1], [6.5, 1], [6.5, 0], [7.5, 0]]) context.lineTo(left + x, baseline - y * gain);
    for (let index = start; index < stop; index++) {
      const x = left + 8 + ((index - start) * (columnMm - 8)) / pageLength;
      context[index === start ? "moveTo" : "lineTo"](x, baseline - view.values[lead * length + index] * scales[lead] * gain);
    }
    context.stroke();
  });
  positionOutput.value = [start, stop].map((index) => +(index / (rateHz || 1)).toFixed(1)).join("–") + (rateHz ? " s" : "");
  const caption = isEcg ? `25 mm/s, ${gain.toFixed(0)} mm/mV` : "each channel to its own scale";
  context.fillText(`${caption}; ${positionOutput.value}${view.whole ? "" : " (the start of a longer record)"}`, 2, heightMm - 2);
}
