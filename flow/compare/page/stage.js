// The panes: their layout, one zoom for all, the wipe, and the shapes that are drawn on them.

const GAP = 6; // screen pixels between panes, as in style.css
const CAPTION = 24; // screen pixels above each pane's picture, as in style.css
const MOST_ZOOM = 32; // screen pixels for each of the input's
const GRIP = 9; // screen pixels within which a press takes hold of a shape
const LEAST_HEIGHT = 320;
const HEIGHT_SHARE = { beside: 0.7, wiped: 0.88 }; // of the window below the controls. The readings begin in the rest

const byId = (id) => document.getElementById(id);
const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

function svg(tag, attributes, text = "") {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return element;
}

/** The largest of 1, 2 or 5 times a power of ten that is at most `limit`. */
function roundLength(limit) {
  const power = 10 ** Math.floor(Math.log10(limit));
  return Number(([5, 2, 1].find((digit) => digit * power <= limit) * power).toPrecision(1));
}

class Stage {
  element = byId("stage");
  panes = [...this.element.querySelectorAll("figure")];
  images = [];
  shapes = {}; // a, b and line
  isEllipse = true;
  tool = "move";
  wiped = null; // the places of the left and the right pane, or null for side by side
  #scan = null;
  #wipe = 0.5;
  #pane = { width: 0, height: 0 }; // in screen pixels
  #zoom = null; // screen pixels for the height of one of the input's, or null to fit
  #centre = { x: 0, y: 0 }; // the point of the input that is in the middle of each pane
  #pointed = null; // the pixel under the pointer
  #onDrag = null;
  #isDrawing = false;

  /** `onShapes()` hears of each change to a shape, and `onDrawn(tool)` of a finished one. */
  constructor(onShapes, onDrawn) {
    Object.assign(this, { onShapes, onDrawn });
    const listen = (name, listener) => this.element.addEventListener(name, listener, { passive: false });
    listen("pointerdown", (event) => this.#press(event));
    listen("pointermove", (event) => (this.#onDrag ? this.#onDrag(event) : this.#hover(event)));
    listen("lostpointercapture", () => this.#release());
    listen("pointerleave", () => this.#point(null));
    listen("wheel", (event) => this.#wheel(event));
    addEventListener("resize", () => this.arrange());
  }

  /** The first image is the input. */
  show(scan, images) {
    const [before, input] = [this.images[0], images[0]];
    const isNew = scan !== this.#scan || before.width !== input.width || before.height !== input.height;
    images.forEach((image, place) => image === this.images[place] || paint(this.panes[place].querySelector("canvas"), image));
    [this.#scan, this.images] = [scan, images];
    if (isNew) {
      [this.shapes, this.#zoom, this.#pointed] = [{}, null, null];
      this.arrange();
    }
    this.#point(this.#pointed);
  }

  /** Chooses the number of columns that shows the scan largest. */
  arrange() {
    if (!this.#scan) return;
    const count = this.wiped ? 1 : this.panes.length;
    const top = this.element.getBoundingClientRect().top + scrollY;
    const room = Math.max(LEAST_HEIGHT, (innerHeight - top) * HEIGHT_SHARE[this.wiped ? "wiped" : "beside"]);
    const grids = Array.from({ length: count }, (_, place) => {
      const [columns, rows] = [place + 1, Math.ceil(count / (place + 1))];
      const width = Math.max(1, Math.floor((this.element.clientWidth + GAP) / columns - GAP));
      const height = Math.floor((room + GAP) / rows - GAP - CAPTION);
      return { columns, width, height, fit: this.#fit({ width, height }) };
    });
    const best = grids.reduce((a, b) => (b.fit >= a.fit ? b : a));
    this.#pane = { width: best.width, height: Math.min(best.height, Math.ceil(best.fit * this.images[0].height)) };
    this.element.style.gridTemplateColumns = `repeat(${best.columns}, ${best.width}px)`;
    this.element.style.gridAutoRows = `${this.#pane.height + CAPTION}px`;
    this.element.classList.toggle("wiped", Boolean(this.wiped));
    byId("wipe").hidden = !this.wiped;
    this.panes.forEach((pane, place) => {
      pane.hidden = Boolean(this.wiped) && !this.wiped.includes(place);
      pane.classList.toggle("right", this.wiped?.[1] === place && this.wiped[0] !== place);
    });
    this.moveWipe(0);
    this.redraw();
  }

  moveWipe(share) {
    this.#wipe = clamp(this.#wipe + share, 0, 1);
    this.element.style.setProperty("--wipe", `${Math.round(this.#wipe * this.#pane.width)}px`);
    byId("wipe").setAttribute("aria-valuenow", Math.round(100 * this.#wipe));
  }

  get zoom() {
    return this.#zoom ?? this.#fit(this.#pane);
  }

  /** The point of the input at `spot` stays where it is. A zoom of null fits the scan to its pane. */
  zoomTo(zoom, spot = { x: this.#pane.width / 2, y: this.#pane.height / 2 }) {
    const held = this.#toInput(spot);
    this.#zoom = zoom && clamp(zoom, Math.min(1, this.#fit(this.#pane)), MOST_ZOOM);
    this.#hold(held, spot);
  }

  redraw() {
    const { width, height } = this.images[0];
    const keptInView = (centre, side, seen) => (seen >= side ? side / 2 : clamp(centre, seen / 2, side - seen / 2));
    this.#centre = {
      x: keptInView(this.#centre.x, width, this.#pane.width / this.#size.x),
      y: keptInView(this.#centre.y, height, this.#pane.height / this.#size.y),
    };
    const corner = this.#toScreen({ x: 0, y: 0 });
    this.panes.forEach((pane, place) => {
      Object.assign(pane.querySelector("canvas").style, {
        left: `${corner.x}px`,
        top: `${corner.y}px`,
        width: `${width * this.#size.x}px`,
        height: `${height * this.#size.y}px`,
        // Close up, interpolation would hide what a model does to single pixels.
        imageRendering: (this.zoom * height) / this.images[place].height >= 3 ? "pixelated" : "auto",
      });
      pane.querySelector("svg").replaceChildren(...this.#drawnShapes(), ...this.#scaleBar());
    });
    byId("zoom").value = `${Math.round(100 * this.zoom)}%`;
  }

  #fit({ width, height }) {
    return Math.min(width / (this.images[0].width * this.#scan.pixel_aspect), height / this.images[0].height);
  }

  /** Of one of the input's pixels, on the screen. */
  get #size() {
    return { x: this.zoom * this.#scan.pixel_aspect, y: this.zoom };
  }

  #toScreen({ x, y }) {
    return {
      x: Math.round(this.#pane.width / 2 - this.#centre.x * this.#size.x) + x * this.#size.x,
      y: Math.round(this.#pane.height / 2 - this.#centre.y * this.#size.y) + y * this.#size.y,
    };
  }

  #toInput({ x, y }) {
    const corner = this.#toScreen({ x: 0, y: 0 });
    return { x: (x - corner.x) / this.#size.x, y: (y - corner.y) / this.#size.y };
  }

  #middleOf({ x, y }) {
    return this.#toScreen({ x: x + 0.5, y: y + 0.5 });
  }

  #pixelAt(spot) {
    const [{ x, y }, { width, height }] = [this.#toInput(spot), this.images[0]];
    return { x: clamp(Math.floor(x), 0, width - 1), y: clamp(Math.floor(y), 0, height - 1) };
  }

  /** Moves the view so that a point of the input lies at a spot of the pane. */
  #hold(point, spot) {
    this.#centre = {
      x: point.x - (spot.x - this.#pane.width / 2) / this.#size.x,
      y: point.y - (spot.y - this.#pane.height / 2) / this.#size.y,
    };
    this.redraw();
  }

  #spotOf(event, pane = event.target.closest("figure") ?? this.element) {
    const { left, top } = pane.getBoundingClientRect();
    return { x: event.clientX - left, y: event.clientY - top - CAPTION };
  }

  #wheel(event) {
    event.preventDefault();
    this.zoomTo(this.zoom * 2 ** (-clamp(event.deltaY, -100, 100) / 300), this.#spotOf(event));
  }

  #hover(event) {
    const spot = this.#spotOf(event);
    const [{ x, y }, pixel] = [this.#toInput(spot), this.#pixelAt(spot)];
    this.#point(Math.floor(x) === pixel.x && Math.floor(y) === pixel.y ? pixel : null);
    this.element.dataset.cursor = this.tool !== "move" ? "draw" : this.#grip(spot) ? "shape" : "pan";
  }

  /** Each pane's caption gives its grey level at the pixel. */
  #point(pixel) {
    this.#pointed = pixel;
    this.images.forEach((image, place) => {
      const inImage = (side) => Math.floor(((side + 0.5) * image.width) / this.images[0].width);
      const text = pixel && `${image.grey[inImage(pixel.y) * image.width + inImage(pixel.x)]} at (${pixel.x}, ${pixel.y})`;
      this.panes[place].querySelector("output").value = text ?? "";
    });
  }

  #press(event) {
    if (event.button !== 0 || !this.#scan) return;
    const pane = event.target.closest("figure") ?? this.element;
    const start = this.#spotOf(event, pane);
    const follow = event.target === byId("wipe") ? this.#wiping() : (this.#shaping(start) ?? this.#panning(start));
    this.#onDrag = (moved) => follow(this.#spotOf(moved, pane));
    this.element.setPointerCapture(event.pointerId);
  }

  #release() {
    this.#onDrag = null;
    if (this.#isDrawing) this.onDrawn(this.tool);
    this.#isDrawing = false;
  }

  #wiping() {
    return (spot) => this.moveWipe(spot.x / this.#pane.width - this.#wipe);
  }

  #panning(start) {
    const held = this.#toInput(start);
    return (spot) => this.#hold(held, spot);
  }

  /** Draws a new shape, or moves one or an end of it. Null if the press is on none. */
  #shaping(start) {
    const pressed = this.#pixelAt(start);
    const grip = this.tool === "move" ? this.#grip(start) : { name: this.tool, ends: ["to"] };
    if (!grip) return null;
    const original = this.tool === "move" ? this.shapes[grip.name] : { from: pressed, to: pressed };
    const last = { x: this.images[0].width - 1, y: this.images[0].height - 1 };
    return (spot) => {
      const shape = { from: { ...original.from }, to: { ...original.to } };
      for (const axis of ["x", "y"]) {
        const places = grip.ends.map((end) => original[end][axis]);
        const shift = clamp(this.#pixelAt(spot)[axis] - pressed[axis], -Math.min(...places), last[axis] - Math.max(...places));
        for (const end of grip.ends) shape[end][axis] += shift;
      }
      if (shape.from.x === shape.to.x && shape.from.y === shape.to.y) return;
      this.shapes[grip.name] = shape;
      this.#isDrawing = this.tool !== "move";
      this.redraw();
      this.onShapes();
    };
  }

  /** The shape at a spot, and which of its ends a drag from there moves. */
  #grip(spot) {
    const distance = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);
    const pixel = this.#pixelAt(spot);
    for (const name of ["line", "a", "b"].filter((each) => this.shapes[each])) {
      const shape = this.shapes[name];
      const [from, to] = [this.#middleOf(shape.from), this.#middleOf(shape.to)];
      if (distance(spot, to) < GRIP) return { name, ends: ["to"] };
      if (distance(spot, from) < GRIP) return { name, ends: ["from"] };
      const { left, top, right, bottom } = boxOf(shape);
      const isOnLine = distance(spot, from) + distance(spot, to) < Math.hypot(distance(from, to), 2 * GRIP);
      const isInBox = left <= pixel.x && pixel.x < right && top <= pixel.y && pixel.y < bottom;
      if (name === "line" ? isOnLine : isInBox) return { name, ends: ["from", "to"] };
    }
    return null;
  }

  #drawnShapes() {
    return Object.entries(this.shapes).map(([name, shape]) => {
      const group = svg("g", { class: `shape-${name}` });
      const [from, to] = [this.#middleOf(shape.from), this.#middleOf(shape.to)];
      if (name === "line") {
        group.append(svg("line", { x1: from.x, y1: from.y, x2: to.x, y2: to.y }), svg("text", { x: from.x - 6, y: from.y - 6 }, "0"));
      } else {
        const { left, top, right, bottom } = boxOf(shape);
        const { x, y } = this.#toScreen({ x: left, y: top });
        const [width, height] = [(right - left) * this.#size.x, (bottom - top) * this.#size.y];
        const rounding = this.isEllipse ? { rx: width / 2, ry: height / 2 } : {};
        group.append(svg("rect", { x, y, width, height, ...rounding }), svg("text", { x: x + width / 2, y: y - 5 }, name.toUpperCase()));
      }
      group.append(...[from, to].map(({ x, y }) => svg("circle", { cx: x, cy: y, r: 2.5 })));
      return group;
    });
  }

  /** Only where one scale holds for the whole scan. */
  #scaleBar() {
    const scales = new Set(this.#scan.rulers.map((ruler) => ruler.width_mm));
    if (scales.size !== 1) return [];
    const perMillimetre = this.#size.x / [...scales][0];
    const millimetres = roundLength(100 / perMillimetre);
    const [length, y] = [millimetres * perMillimetre, this.#pane.height - 10];
    const bar = svg("g", { class: "scale-bar" });
    bar.append(svg("path", { d: `M12 ${y - 4}v4h${length}v-4` }), svg("text", { x: 12 + length / 2, y: y - 6 }, `${millimetres} mm`));
    return [bar];
  }
}
