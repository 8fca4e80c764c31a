// From samples to canvases.

import { make } from "./dom.js";

const OPAQUE = 0xff000000;
// As a canvas stores colours: red in the lowest byte.
const MASK_COLOR = OPAQUE | 0x40ff00;

// Bright, and neither pink nor purple, which stains are.
const PALETTE = [
  0x40ff00, 0x00d7ff, 0xffe500, 0x0080ff, 0xb0ff70, 0xff9030, 0x30ffc8, 0x4040ff, 0x00b050,
  0xffd0a0, 0x90ffff,
];

const colorOf = (label) => PALETTE[label % PALETTE.length];

// The percentiles 0.1 and 99.9 of some of the samples, or their whole range if those are equal.
function contrastOf({ samples }) {
  const stride = 2 * Math.floor(samples.length / 200000) + 1;
  const some = Float32Array.from(
    { length: Math.ceil(samples.length / stride) },
    (_, i) => samples[i * stride],
  ).sort();
  const [low, high] = [0.001, 0.999].map((share) => some[Math.round(share * (some.length - 1))]);
  if (low < high) return { low, high };
  return {
    low: samples.reduce((a, b) => Math.min(a, b)),
    high: samples.reduce((a, b) => Math.max(a, b)),
  };
}

function paintLevels(image, bytes, { low, high }) {
  const gain = high > low ? 255 / (high - low) : 0;
  const { samples, channels } = image;
  const next = channels === 3 ? 1 : 0;
  for (let from = 0, to = 0; from < samples.length; from += channels, to += 4) {
    bytes[to] = (samples[from] - low) * gain;
    bytes[to + 1] = (samples[from + next] - low) * gain;
    bytes[to + 2] = (samples[from + 2 * next] - low) * gain;
    bytes[to + 3] = 255;
  }
}

// Over a picture, an object has a solid rim and shows what lies inside it.
function paintLabels({ samples, width }, colors, isOverlay) {
  for (let i = 0; i < samples.length; i += 1) {
    const own = samples[i];
    const isInside =
      isOverlay &&
      own !== 0 &&
      samples[i - 2] === own &&
      samples[i + 2] === own &&
      samples[i - 2 * width] === own &&
      samples[i + 2 * width] === own;
    if (own !== 0) colors[i] = colorOf(own) | (isInside ? 0x28000000 : OPAQUE);
    else if (!isOverlay) colors[i] = OPAQUE;
  }
}

// Gives { canvas, contrast }, where only u16 and f32 have a contrast.
export function paint(image, isOverlay = false) {
  const data = new ImageData(image.width, image.height);
  const colors = new Uint32Array(data.data.buffer);
  const contrast = ["u16", "f32"].includes(image.type) ? contrastOf(image) : null;
  if (image.type === "labels") {
    paintLabels(image, colors, isOverlay);
  } else if (image.type === "mask") {
    const [unset, set] = isOverlay ? [0, MASK_COLOR] : [OPAQUE, 0xffffffff];
    for (let i = 0; i < colors.length; i += 1) colors[i] = image.samples[i] ? set : unset;
  } else {
    paintLevels(image, data.data, contrast || { low: 0, high: 255 });
  }
  const canvas = make("canvas", { width: image.width, height: image.height });
  canvas.getContext("2d").putImageData(data, 0, 0);
  return { canvas, contrast };
}

export const sameSize = (a, b) => a.width === b.width && a.height === b.height;

export function samplesAt({ samples, width, channels }, x, y) {
  return Array.from(samples.subarray((y * width + x) * channels, (y * width + x + 1) * channels));
}
