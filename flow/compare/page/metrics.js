// The measures of board/metrics.py. A shape is {from, to}: two of the input's pixels, each as {x, y}.
// `scale` is how many times as large as the input an image is.

const GCNR_BINS = 64;

/** The box of which a shape's two pixels are corners. Its right and bottom edges lie outside it. */
function boxOf({ from, to }) {
  const [left, top] = [Math.min(from.x, to.x), Math.min(from.y, to.y)];
  return { left, top, right: Math.max(from.x, to.x) + 1, bottom: Math.max(from.y, to.y) + 1 };
}

/** The grey levels of the pixels whose centres lie in the box, or in the ellipse that fills it. */
function regionOf(image, scale, shape, isEllipse) {
  const [left, top, right, bottom] = Object.values(boxOf(shape)).map((edge) => edge * scale);
  const [width, height] = [right - left, bottom - top];
  const counts = new Float64Array(256);
  for (let y = top; y < bottom; y++) {
    for (let x = left; x < right; x++) {
      const [across, down] = [(2 * x + 1 - left - right) * height, (2 * y + 1 - top - bottom) * width];
      if (!isEllipse || across ** 2 + down ** 2 <= (width * height) ** 2) counts[image.grey[y * image.width + x]]++;
    }
  }
  const sum = (term) => counts.reduce((total, count, level) => total + count * term(level), 0);
  const size = sum(() => 1);
  const mean = sum((level) => level) / size;
  return { counts, size, mean, variance: sum((level) => (level - mean) ** 2) / size };
}

function cnr(a, b) {
  return a.mean === b.mean ? 0 : Math.abs(a.mean - b.mean) / Math.sqrt(a.variance + b.variance);
}

function gcnr(a, b) {
  const share = ({ counts, size }, first) => counts.subarray(first, first + 256 / GCNR_BINS).reduce((x, y) => x + y) / size;
  let overlap = 0;
  for (let first = 0; first < 256; first += 256 / GCNR_BINS) overlap += Math.min(share(a, first), share(b, first));
  return Math.max(0, 1 - overlap);
}

/** As scikit-image's `profile_line`: bilinear samples, evenly spaced and at most a pixel apart. */
function profileOf({ width, height, grey }, scale, { from, to }) {
  const steps = Math.ceil(Math.hypot(to.x - from.x, to.y - from.y) * scale);
  const between = (a, b, share) => a + (b - a) * share;
  const place = (axis, step) => (from[axis] + ((to[axis] - from[axis]) * step) / steps + 0.5) * scale - 0.5;
  return Array.from({ length: steps + 1 }, (_, step) => {
    const [x, y] = [place("x", step), place("y", step)];
    const [left, top] = [Math.floor(x), Math.floor(y)];
    const [right, bottom] = [Math.min(left + 1, width - 1), Math.min(top + 1, height - 1)];
    const inRow = (row) => between(grey[row * width + left], grey[row * width + right], x - left);
    return between(inRow(top), inRow(bottom), y - top);
  });
}

function lowerQuartile(values) {
  const sorted = values.toSorted((a, b) => a - b);
  const place = (sorted.length - 1) / 4;
  const [below, above] = [sorted[Math.floor(place)], sorted[Math.ceil(place)]];
  return below + (above - below) * (place % 1);
}

/** Where the highest peak crosses half its height, in samples. It is cut off if the line ends first. */
function lobeOf(profile) {
  const [peak, background] = [Math.max(...profile), lowerQuartile(profile)];
  const [summit, level] = [profile.indexOf(peak), (peak + background) / 2];
  let isCutOff = false;
  const crossing = (direction) => {
    let last = summit;
    while (profile[last + direction] >= level) last += direction;
    const next = profile[last + direction];
    isCutOff ||= next === undefined;
    return next === undefined ? last : last + (direction * (profile[last] - level)) / (profile[last] - next);
  };
  return { peak, background, level, start: crossing(-1), end: crossing(1), isCutOff };
}

/** In mm if one ruler of the scan covers the whole line, and otherwise in the input's pixels. */
function lengthOf({ from, to }, rulers) {
  const covers = ({ left, top, right, bottom }) => [from, to].every(({ x, y }) => left <= x && x < right && top <= y && y < bottom);
  const ruler = rulers.find(covers);
  const length = Math.hypot((to.x - from.x) * (ruler?.width_mm ?? 1), (to.y - from.y) * (ruler?.height_mm ?? 1));
  return { length, unit: ruler ? "mm" : "px" };
}
