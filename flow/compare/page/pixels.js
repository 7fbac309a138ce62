"use strict";
// Unpacks frames, and mixes them as the core does. An image is {width, height, colours, grey}: `colours` is
// one array of bytes for grey, or three for red, green and blue.

const FULL = 256; // the STRENGTH register's value for the network's result alone

/** As board/strength.py's `blend`. */
const blend = (input, result, register) => (input * (FULL - register) + result * register + FULL / 2) >> 8;

function imageOf({ width, height }, colours) {
  if (colours.length === 1) return { width, height, colours, grey: colours[0] };
  const [red, green, blue] = colours;
  const grey = new Uint8Array(red.length);
  // Pillow's weights, with which the network's input was made.
  for (let i = 0; i < grey.length; i++) grey[i] = (red[i] * 19595 + green[i] * 38470 + blue[i] * 7471 + 32768) >> 16;
  return { width, height, colours, grey };
}

/** Undoes planes.py's `pack`. */
async function unpack(plane, inputGrey) {
  const size = plane.width * plane.height;
  const bytes = new Uint8Array(size * plane.channels);
  const inflater = new DecompressionStream("deflate");
  const [writer, reader] = [inflater.writable.getWriter(), inflater.readable.getReader()];
  writer.write(fromBase64(plane.data));
  writer.close();
  for (let filled = 0; filled < bytes.length; ) {
    const { value: steps } = await reader.read();
    bytes.set(steps, filled);
    filled += steps.length;
  }
  accumulate(bytes);
  if (plane.is_relative) addTo(bytes, inputGrey);
  if (plane.channels === 1) return imageOf(plane, [bytes]);
  const [green, red, blue] = [0, 1, 2].map((place) => bytes.subarray(place * size, (place + 1) * size));
  return imageOf(plane, [addTo(red, green), green, addTo(blue, green)]);
}

function fromBase64(data) {
  const text = atob(data);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = text.charCodeAt(i);
  return bytes;
}

function accumulate(steps) {
  for (let i = 0, sum = 0; i < steps.length; i++) steps[i] = sum = (sum + steps[i]) & 255;
}

function addTo(bytes, others) {
  for (let i = 0; i < bytes.length; i++) bytes[i] += others[i];
  return bytes;
}

/** Of frames.py's `PageFrame`. */
async function unpackFrame({ input: packed, outputs, levels, colouring }) {
  const input = await unpack(packed);
  return {
    input,
    outputs: await Promise.all(outputs.map((output) => unpack(output, input.grey))),
    levels,
    colouring: colouring && {
      shares: Float32Array.from(colouring.shares),
      shareOfPixel: (await unpack(colouring.share_of_pixel)).grey,
      tint: colouring.tint && [0, 1, 2].map((channel) => Uint8Array.from(colouring.tint, (rgb) => rgb[channel])),
      isTinted: colouring.tint && (await unpack(colouring.is_tinted)).grey,
    },
  };
}

/** A model's output as `enhance --strength` writes it. `mixing` is models.py's `Mixing`. */
function atStrength(frame, output, mixing, register) {
  const { input, levels, colouring } = frame;
  if (mixing === "none") return output;
  if (mixing === "colour") {
    const channel = (image, place) => image.colours[place] ?? image.grey;
    return imageOf(input, [0, 1, 2].map((place) => mixed(channel(input, place), channel(output, place), register)));
  }
  const grey = mixed(input.grey, output.grey, register);
  const colours = input.colours.map((before, channel) => {
    const after = input.colours.length === 1 ? grey : coloured(before, input.grey, grey, colouring, channel);
    if (levels) for (let i = 0; i < after.length; i++) if (after[i] !== before[i]) after[i] = levels[after[i]];
    return after;
  });
  return imageOf(input, colours);
}

function mixed(input, result, register) {
  const mix = new Uint8Array(input.length);
  for (let i = 0; i < mix.length; i++) mix[i] = blend(input[i], result[i], register);
  return mix;
}

/** One channel of model/media/overlays.py's `painted`, which sums in 32-bit floats. */
function coloured(before, oldGrey, newGrey, colouring, channel) {
  const after = new Uint8ClampedArray(before); // it clips, and rounds halves to even as numpy does
  const { shares, shareOfPixel, isTinted } = colouring ?? {};
  const tint = colouring?.tint?.[channel];
  for (let i = 0; i < after.length; i++) {
    if (newGrey[i] === oldGrey[i]) continue;
    let change = newGrey[i] - before[i];
    if (tint) change = isTinted[i] ? tint[newGrey[i]] - tint[oldGrey[i]] : newGrey[i] - oldGrey[i];
    const share = shares ? shares[shareOfPixel[i]] : 1;
    after[i] = Math.fround(before[i] + Math.fround(change * share));
  }
  return after;
}

let picture = new ImageData(1, 1); // kept, since a clip needs megabytes of them each frame

function paint(canvas, { width, height, colours }) {
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  if (picture.width !== width || picture.height !== height) picture = new ImageData(width, height);
  const words = new Uint32Array(picture.data.buffer);
  const [red, green = red, blue = red] = colours;
  for (let i = 0; i < words.length; i++) words[i] = 0xff000000 | (blue[i] << 16) | (green[i] << 8) | red[i];
  canvas.getContext("2d", { alpha: false }).putImageData(picture, 0, 0);
}
