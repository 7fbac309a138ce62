// Joins the controls and the keys to the player, the stage and the readings.

const ZOOM_STEP = Math.SQRT2;
const NEXT_TOOL = { a: "b", b: "move", line: "move" };

const scans = JSON.parse(byId("scans").textContent);
const stage = new Stage(showReadings, (tool) => choose("tool", stage.shapes[NEXT_TOOL[tool]] ? "move" : NEXT_TOOL[tool]));
const player = new Player(scans, showFrame);
let shown = null; // the frame on the stage, and its scan
let isInputHeld = false;

const radio = (group, value) => document.querySelector(`[name="${group}"][value="${value}"]`);
const choose = (group, value) => radio(group, value)?.click();

function showFrame(frame, number, index) {
  const scan = scans[number];
  if (scan !== shown?.scan) showScan(scan, number);
  shown = { frame, scan };
  const count = scan.times.length - 1;
  const facts = [`${frame.input.width}×${frame.input.height}`];
  const rate = Number((count / scan.times.at(-1)).toPrecision(4));
  if (count > 1) facts.push(scan.has_rate ? `${count} frames at ${rate} fps` : `${count} frames with no rate, played at ${rate} fps`);
  const sides = new Set(scan.rulers.flatMap((ruler) => [ruler.width_mm, ruler.height_mm].map((side) => side.toPrecision(3))));
  facts.push(sides.size ? `pixels of ${[...sides].join(" and ")} mm` : "no scale");
  byId("scan-facts").textContent = facts.join(" · ");
  byId("frame").value = player.index;
  byId("position").value = `Frame ${scan.first_frame + index} of ${scan.first_frame + count - 1} · ${scan.times[index].toFixed(2)} s`;
  byId("play").textContent = player.isPlaying ? "Pause" : "Play";
  showPixels();
}

function showScan(scan, number) {
  byId("scan-name").textContent = scan.name;
  byId("transport").hidden = scan.times.length === 2;
  byId("frame").max = scan.times.length - 2;
  for (const part of document.querySelectorAll("[data-scan]")) part.hidden = Number(part.dataset.scan) !== number;
}

function showPixels() {
  if (!shown) return;
  const { frame, scan } = shown;
  const strength = isInputHeld ? 0 : byId("strength").valueAsNumber;
  const register = Math.round(strength * FULL);
  const outputs = frame.outputs.map((output, place) => atStrength(frame, output, stage.panes[place + 1].dataset.mixing, register));
  byId("strength-value").value = `${strength.toFixed(2)} · register ${register}`;
  stage.show(scan, [frame.input, ...outputs]);
  showReadings();
}

function showReadings() {
  if (!shown) return;
  showRegions(stage);
  showProfile(stage, shown.scan);
}

function changeLayout() {
  const isWiped = radio("layout", "wipe").checked;
  byId("wipe-controls").hidden = !isWiped;
  stage.wiped = isWiped ? ["left", "right"].map((side) => Number(byId(side).value)) : null;
  stage.arrange();
}

function changeShapes(change) {
  change();
  stage.redraw();
  showReadings();
}

function holdInput(isHeld) {
  if (isHeld === isInputHeld) return;
  isInputHeld = isHeld;
  showPixels();
}

function stepStrength(steps) {
  byId("strength").stepUp(steps);
  showPixels();
}

const ON_INPUT = {
  scan: ({ value }) => player.open(Number(value)),
  layout: changeLayout,
  left: changeLayout,
  right: changeLayout,
  tool: ({ value }) => (stage.tool = value),
  strength: showPixels,
  frame: ({ valueAsNumber }) => player.seek(valueAsNumber),
  speed: ({ value }) => player.setSpeed(Number(value)),
  shape: ({ value }) => changeShapes(() => (stage.isEllipse = value === "ellipse")),
};

const ON_CLICK = {
  play: () => player.toggle(),
  back: () => player.step(-1),
  forward: () => player.step(1),
  "zoom-in": () => stage.zoomTo(stage.zoom * ZOOM_STEP),
  "zoom-out": () => stage.zoomTo(stage.zoom / ZOOM_STEP),
  "zoom-fit": () => stage.zoomTo(null),
  "zoom-actual": () => stage.zoomTo(1),
  "clear-regions": () => changeShapes(() => ["a", "b"].forEach((name) => delete stage.shapes[name])),
  "clear-line": () => changeShapes(() => delete stage.shapes.line),
};

const ON_KEY = {
  " ": ON_CLICK.play,
  arrowleft: ON_CLICK.back,
  arrowright: ON_CLICK.forward,
  arrowup: () => stepStrength(5),
  arrowdown: () => stepStrength(-5),
  home: () => player.step(-player.index),
  end: () => player.step(-player.index - 1),
  "+": ON_CLICK["zoom-in"],
  "=": ON_CLICK["zoom-in"],
  "-": ON_CLICK["zoom-out"],
  0: ON_CLICK["zoom-fit"],
  1: ON_CLICK["zoom-actual"],
  i: () => holdInput(true),
  n: () => choose("scan", player.scan + 1),
  p: () => choose("scan", player.scan - 1),
  ...Object.fromEntries([...document.querySelectorAll("[data-key]")].map((choice) => [choice.dataset.key, () => choice.click()])),
};

const ON_WIPE_KEY = { arrowleft: () => stage.moveWipe(-0.02), arrowright: () => stage.moveWipe(0.02) };

addEventListener("input", ({ target }) => ON_INPUT[target.name || target.id]?.(target));
addEventListener("click", ({ target }) => ON_CLICK[target.id]?.());
addEventListener("keydown", (event) => {
  const { target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || target.matches("select, summary")) return;
  const key = event.key.toLowerCase();
  if (target === byId("strength") && /^(arrow|home|end)/.test(key)) return;
  const action = (target === byId("wipe") && ON_WIPE_KEY[key]) || ON_KEY[key];
  if (!action) return;
  event.preventDefault();
  action();
});
addEventListener("keyup", ({ key }) => key.toLowerCase() === "i" && holdInput(false));
// After the mouse has used a control, the keys belong to the clip again.
addEventListener("pointerup", () => document.activeElement.matches("#wipe, #strength") && document.activeElement.blur());
addEventListener("change", ({ target }) => target.matches("select:hover") && target.blur());
addEventListener("blur", () => holdInput(false));
addEventListener("resize", showReadings);
addEventListener("unhandledrejection", ({ reason }) => {
  byId("problem").hidden = false;
  byId("problem").textContent = `A frame cannot be shown. The file may be cut short, or the browser too old. (${reason})`;
});

player.open(0);
