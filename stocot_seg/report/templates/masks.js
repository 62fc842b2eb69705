// The viewer for masks. Its three panels show the given contours, the proposed contours, and the rejected labels.

const viewer = {
  // Loads the output of `encode_mask_view`, unless another case is selected while its images decode.
  async loadView(data, isCurrent) {
    const [image, masks] = await Promise.all([data.image, data.masks].map(decodeImage));
    if (!isCurrent()) return;
    const maskContext = new OffscreenCanvas(masks.width, masks.height).getContext("2d", { willReadFrequently: true });
    maskContext.drawImage(masks, 0, 0);
    const [[top, bottom], [left, right]] = data.structures;
    const [spacingX, spacingY] = data.spacing;
    const extent = [data.size[0] * spacingX, data.size[1] * spacingY];
    view = { ...data, image, maskContext, extent, centre: [((left + right) / 2) * spacingX, ((top + bottom) / 2) * spacingY] };
    zoomSlider.value = Math.max(...extent) / (2 * Math.max((right - left) * spacingX, (bottom - top) * spacingY));
    resetSliceSlider(view.numbers.length, view.start);
    viewer.drawView();
  },

  drawView() {
    if (!view) return;
    const [width, height] = view.tile;
    const pixels = view.maskContext.getImageData(sliceSlider.value * width, 0, width, height).data;
    // Each panel has one colour channel of the mask sprite sheet.
    canvases.forEach((canvas, channel) => {
      const transform = drawSlice(canvas);
      const getValue = (x, y) => (x < 0 || y < 0 || x >= width || y >= height ? 0 : pixels[4 * (y * width + x) + channel]);
      const drawOverlay = channel < 2 ? drawContours : drawRejectedLabels;
      if (getElement("contours").checked) drawOverlay(canvas.getContext("2d"), getValue, width, height, transform);
      drawOrientationLetters(canvas);
    });
  },
};

function drawContours(context, getLabel, width, height, transform) {
  const regions = new Map();
  for (let y = 0; y < height; y++) {
    for (let x = 0; x < width; x++) {
      const label = getLabel(x, y);
      if (!label || !labels[label]) continue;
      if (!regions.has(label)) regions.set(label, { area: new Path2D(), edges: new Path2D() });
      const { area, edges } = regions.get(label);
      area.rect(x, y, 1, 1);
      for (const [dx, dy] of [[-1, 0], [1, 0], [0, -1], [0, 1]]) {
        if (getLabel(x + dx, y + dy) === label) continue;
        edges.moveTo(x + (dx > 0), y + (dy > 0));
        edges.lineTo(x + (dx >= 0), y + (dy >= 0));
      }
    }
  }
  context.resetTransform();
  for (const [label, region] of regions) {
    const [area, edges] = [new Path2D(), new Path2D()];
    area.addPath(region.area, transform);
    edges.addPath(region.edges, transform);
    // Clip each contour to its structure, so that both colours are visible along a shared boundary.
    context.save();
    context.clip(area);
    Object.assign(context, { fillStyle: `rgb(${labels[label].colour.join(" ")} / 12%)`, strokeStyle: `rgb(${labels[label].colour})` });
    Object.assign(context, { lineWidth: 3 * devicePixelRatio, lineCap: "square" });
    context.fill(area);
    context.stroke(edges);
    context.restore();
  }
}

// `getProbability` returns the probability that a pixel's label is selected, quantised from 0 to 240.
function drawRejectedLabels(context, getProbability, width, height) {
  const overlay = new ImageData(width, height);
  for (let index = 0; index < width * height; index++) {
    overlay.data.set([255, 70, 160, 0.7 * (240 - getProbability(index % width, Math.floor(index / width)))], 4 * index);
  }
  const layer = new OffscreenCanvas(width, height);
  layer.getContext("2d").putImageData(overlay, 0, 0);
  context.imageSmoothingEnabled = false;
  context.drawImage(layer, 0, 0);
}

for (const { name, colour } of labels.slice(1)) appendElement("span", name, getElement("legend")).style.borderColor = `rgb(${colour})`;
