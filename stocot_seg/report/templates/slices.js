// Shared by both viewers: the page's data, DOM helpers, and the rendering of one slice from a sprite sheet.

const getElement = (id) => document.getElementById(id);
const { audit, labels, cases } = JSON.parse(getElement("data").textContent);
const [sliceSlider, zoomSlider, positionOutput] = ["slice", "zoom", "number"].map(getElement);
const canvases = [...document.querySelectorAll("canvas")];
// The current case's view data. For an image, it also has the physical (x, y) `extent` and the `centre` of the viewport.
let view = null;

function appendElement(tag, text, parent) {
  return parent.appendChild(Object.assign(document.createElement(tag), { textContent: text }));
}

async function decodeImage(src) {
  const image = Object.assign(new Image(), { src });
  await image.decode();
  return image;
}

function resetSliceSlider(count, index) {
  Object.assign(sliceSlider, { max: count - 1, value: index, disabled: count < 2 });
}

// Returns the number of canvas pixels per unit of `view.extent`.
const getScale = (canvas) => (canvas.width * zoomSlider.value) / Math.max(...view.extent);

// Draws the current slice at its physical aspect ratio, and returns the transform from tile pixels to canvas pixels.
function drawSlice(canvas) {
  const [width, height] = view.tile;
  positionOutput.value = view.numbers[sliceSlider.value];
  canvas.width = canvas.height = Math.round(canvas.clientWidth * devicePixelRatio);
  const context = canvas.getContext("2d");
  const scale = getScale(canvas);
  // Clamp the viewport to the bounds of the image.
  view.centre = view.centre.map((coordinate, axis) => {
    const halfSize = Math.min(view.extent[axis], canvas.width / scale) / 2;
    return Math.min(Math.max(coordinate, halfSize), view.extent[axis] - halfSize);
  });
  const [x, y] = view.centre.map((coordinate) => canvas.width / 2 - coordinate * scale);
  const transform = new DOMMatrix([(view.extent[0] * scale) / width, 0, 0, (view.extent[1] * scale) / height, x, y]);
  context.setTransform(transform);
  context.drawImage(view.image, sliceSlider.value * width, 0, width, height, 0, 0, width, height);
  return transform;
}

function drawOrientationLetters(canvas) {
  const [context, size, margin] = [canvas.getContext("2d"), canvas.width, 11 * devicePixelRatio];
  const positions = [[size / 2, margin], [size - margin, size / 2], [size / 2, size - margin], [margin, size / 2]];
  context.resetTransform();
  Object.assign(context, { font: `${13 * devicePixelRatio}px system-ui`, textAlign: "center", textBaseline: "middle" });
  Object.assign(context, { fillStyle: "white", shadowColor: "black", shadowBlur: 3 });
  [...view.sides].forEach((letter, index) => context.fillText(letter, ...positions[index]));
}

for (const canvas of canvases) {
  canvas.onpointermove = (event) => {
    if (!event.buttons || !view?.centre) return;
    const movement = [event.movementX, event.movementY];
    view.centre = view.centre.map((coordinate, axis) => coordinate - (movement[axis] * devicePixelRatio) / getScale(canvas));
    viewer.drawView();
  };
}
