// Fills the tables and the chart for the shapes that are drawn, from the pixels that are on show.

const CHART = { height: 170, left: 30, right: 14, top: 8, bottom: 20 };

/** Each pane's image with its row of a table. A map of classes has no grey levels to measure. */
function rowsOf(table, { images, panes }) {
  const rows = [...table.querySelectorAll("tbody tr")];
  return rows.flatMap((row, place) => {
    row.hidden = "classes" in panes[place].dataset;
    const write = (cell, text) => (row.querySelector(`.${cell}`).textContent = text);
    return row.hidden ? [] : { place, write, image: images[place], scale: images[place].width / images[0].width };
  });
}

function showRegions(stage) {
  const { a, b } = stage.shapes;
  const described = (name, shape) => {
    const { left, top, right, bottom } = boxOf(shape);
    return `${name} is ${right - left}×${bottom - top} px from (${left}, ${top}).`;
  };
  byId("regions").hidden = !(a && b);
  byId("regions-note").textContent = [
    a ? described("A", a) : "Choose Region A, and drag over a lesion or a vessel.",
    b ? described("B", b) : "Then drag Region B over tissue at the same depth.",
  ].join(" ");
  if (!(a && b)) return;
  for (const { image, scale, write } of rowsOf(byId("regions"), stage)) {
    const regions = [a, b].map((shape) => regionOf(image, scale, shape, stage.isEllipse));
    regions.forEach(({ mean, variance }, place) => write("ab"[place], `${mean.toFixed(1)} ± ${Math.sqrt(variance).toFixed(1)}`));
    write("cnr", cnr(...regions).toFixed(3).replace("Infinity", "∞"));
    write("gcnr", gcnr(...regions).toFixed(3));
  }
}

function showProfile(stage, { rulers }) {
  const { line } = stage.shapes;
  byId("profile").hidden = !line;
  byId("line-note").textContent = "Choose Line, and drag across a bright point or an interface, with tissue on both sides.";
  if (!line) return;
  const { length, unit } = lengthOf(line, rulers);
  const why = rulers.length ? " It is not within one calibrated region." : " The file gives no usable scale.";
  byId("line-note").textContent =
    `The line is ${length.toFixed(1)} ${unit}, from (${line.from.x}, ${line.from.y}) to (${line.to.x}, ${line.to.y}).` +
    (unit === "mm" ? "" : why);
  const curves = rowsOf(byId("profile"), stage).map(({ place, image, scale, write }) => {
    const profile = profileOf(image, scale, line);
    const lobe = lobeOf(profile);
    const width = ((lobe.end - lobe.start) * length) / (profile.length - 1);
    write("peak", lobe.peak.toFixed(0));
    write("background", lobe.background.toFixed(0));
    write("width", lobe.peak === lobe.background ? "no peak" : `${lobe.isCutOff ? "over " : ""}${width.toFixed(2)} ${unit}`);
    return { place, profile, lobe };
  });
  drawChart(byId("profile").querySelector("svg"), curves, length, unit);
}

function drawChart(chart, curves, length, unit) {
  const [right, bottom] = [chart.getBoundingClientRect().width - CHART.right, CHART.height - CHART.bottom];
  const brightest = Math.min(255, 50 * Math.floor(Math.max(...curves.map(({ lobe }) => lobe.peak)) / 50 + 1));
  const x = (share) => CHART.left + share * (right - CHART.left);
  const y = (level) => bottom - (level / brightest) * (bottom - CHART.top);
  const axes = svg("g", { class: "axes" });
  for (let level = 0; level <= brightest; level += 50) {
    axes.append(svg("path", { d: `M${x(0)} ${y(level)}H${right}` }), svg("text", { x: x(0) - 16, y: y(level) + 4 }, level));
  }
  const step = roundLength(length / 4);
  for (let tick = 0; tick * step <= length; tick++) {
    const label = tick ? Number((tick * step).toPrecision(3)) : `0 ${unit}`;
    axes.append(svg("text", { x: x((tick * step) / length), y: CHART.height - 4 }, label));
  }
  const drawn = curves.flatMap(({ place, profile, lobe }) => {
    const along = (sample) => x(sample / (profile.length - 1));
    return [
      svg("polyline", { class: `view-${place}`, points: profile.map((level, sample) => `${along(sample)},${y(level)}`).join(" ") }),
      svg("path", { class: `view-${place} lobe`, d: `M${along(lobe.start)} ${y(lobe.level)}H${along(lobe.end)}` }),
    ];
  });
  chart.setAttribute("height", CHART.height);
  chart.replaceChildren(axes, ...drawn);
}
