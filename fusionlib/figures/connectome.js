// Adds tooltips, picking and the page's theme to nilearn's viewer. `scene` is defined just before this.
const TOUCH_PIXELS = 8;
let plot, pressed, shownPick = "";

function box(text, style) {
  const element = document.body.appendChild(document.createElement("div"));
  element.textContent = text;
  element.style.cssText = `position: fixed; pointer-events: none; font: 13px sans-serif; ${style}`;
  return element;
}

// Where a point of MNI space is in the window. plotly's own picking stops at the cortex, which encloses everything.
function onScreen(point) {
  const { glplot, dataScale } = plot._fullLayout.scene._scene;
  const { model, view, projection } = glplot.cameraParams;
  const apply = (vector, matrix) => [0, 1, 2, 3].map((row) => vector.reduce((sum, v, i) => sum + v * matrix[4 * i + row], 0));
  const [x, y, , w] = [model, view, projection].reduce(apply, [...point.map((v, i) => v * dataScale[i]), 1]);
  const canvas = glplot.canvas.getBoundingClientRect();
  return [canvas.x + ((1 + x / w) * canvas.width) / 2, canvas.y + ((1 - y / w) * canvas.height) / 2];
}

function distance({ points }, [x, y]) {
  const [[ax, ay], [bx, by] = [ax, ay]] = points.map(onScreen);
  const along = ((x - ax) * (bx - ax) + (y - ay) * (by - ay)) / ((bx - ax) ** 2 + (by - ay) ** 2 || 1);
  const share = Math.min(Math.max(along, 0), 1);
  return Math.hypot(ax + share * (bx - ax) - x, ay + share * (by - ay) - y);
}

function under({ clientX, clientY }) {
  const nearest = (items) =>
    items
      .map((item) => [distance(item, [clientX, clientY]), item])
      .filter(([gap]) => gap < TOUCH_PIXELS)
      .sort(([a], [b]) => a - b)[0]?.[1];
  return nearest(scene.nodes) ?? nearest(scene.edges);
}

function coordinates(points) {
  const [x, y, z] = [0, 1, 2].map((axis) => points.map((point) => point?.[axis] ?? null));
  return { x, y, z };
}

function pickedLines(picked) {
  const edges = scene.edges.filter(({ regions }) => picked.length && picked.every((one) => regions.includes(one)));
  const { x, y, z } = coordinates(edges.flatMap(({ points }) => [...points, null]));
  return { x: [x], y: [y], z: [z] };
}

function show({ picked, ink, scheme }) {
  document.documentElement.style.colorScheme = scheme;
  document.body.style.color = ink;
  if (String(picked) !== shownPick) {
    shownPick = String(picked);
    Plotly.restyle(plot, pickedLines(picked), plot.data.findIndex(({ name }) => name === "picked"));
  }
  if (plot.layout.font?.color !== ink) {
    const bar = plot.data.findIndex((trace) => trace.colorbar);
    const style = { "colorbar.tickfont.color": ink, "colorbar.title": scene.effect, "colorbar.thickness": 12 };
    Plotly.update(plot, style, { "font.color": ink }, bar);
  }
}

function start() {
  plot = document.querySelector(".js-plotly-plot");
  if (!plot?.data?.some(({ mode }) => mode === "lines")) return setTimeout(start, 20);
  // nilearn paints the paper white again whenever the view changes.
  document.head.appendChild(document.createElement("style")).textContent = `
    body { margin: 0; overflow: hidden; text-align: center; }
    .js-plotly-plot .plot-container { display: flex; justify-content: center; }
    .main-svg { background: transparent !important; }
    .modebar-container { display: none; }`;
  const sides = coordinates([[-78, -20, 55], [78, -20, 55]]);
  Plotly.addTraces(plot, [
    { type: "scatter3d", mode: "text", text: ["L", "R"], textfont: { size: 18 }, ...sides },
    { type: "scatter3d", mode: "lines", name: "picked", line: { color: scene.colours.picked, width: 14 }, x: [], y: [], z: [] },
  ]);
  box(scene.warning, `top: 0; width: 100%; font-weight: bold; color: ${scene.colours.warning}`);
  scene.keys.forEach(({ text, colour }, row) =>
    box(text, `top: ${28 + 22 * row}px; left: 0; border-left: 16px solid ${colour}; padding-left: 6px`),
  );
  const tooltip = box("", "background: #1f2933; color: white; padding: 3px 7px; max-width: 45%; display: none");
  tooltip.setAttribute("role", "tooltip");

  plot.addEventListener("pointermove", (event) => {
    const item = event.buttons ? undefined : under(event);
    tooltip.textContent = item?.text ?? "";
    const left = Math.min(event.clientX + 12, 0.55 * innerWidth);
    Object.assign(tooltip.style, { display: item ? "block" : "none", left: `${left}px`, top: `${event.clientY + 14}px` });
  });
  plot.addEventListener("pointerdown", (event) => (pressed = event), true);
  plot.addEventListener("pointerup", (event) => {
    const isClick = pressed && Math.hypot(event.clientX - pressed.clientX, event.clientY - pressed.clientY) < 4;
    if (isClick && under(event)) parent.postMessage({ regions: under(event).regions }, "*");
  }, true);
  addEventListener("message", ({ source, data }) => source === parent && data.ink && show(data));
  show({ picked: scene.picked, ink: "#1f2933", scheme: "light" });
  parent.postMessage({ ready: true }, "*");
}

// From nilearn's first view, the left, each name would cover that of its mirror region.
document.querySelector("#select-view").value = "top";
addEventListener("load", start);
