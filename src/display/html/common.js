// What all pages share. Text reaches the document only as text nodes and attribute values.

const data = JSON.parse(document.getElementById('data').textContent);

/** A global row is this times its sector, plus its own number, whatever the detector's rows. */
const ROWS = 152;
/** The first and the second run, or the reference and a back end. */
const SIDE_COLOURS = ['#1f6fd0', '#e8710a'];

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === 'function')
      node.addEventListener(name, value);
    else if (value !== false)
      node.setAttribute(name, value);
  }
  node.append(...children.flat(Infinity).filter((child) => child !== null && child !== false));
  return node;
}

/** An element. An attribute that is a function listens to the event of that name. */
function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

function show(...nodes) { fill(document.body, {}, nodes); }

function heading(text) {
  document.title = text;
  return html('h1', {}, text);
}

function table(header, rows) {
  const cell = (each) => (each instanceof HTMLTableCellElement ? each : html('td', {}, each));
  return html(
      'table', {}, html('tr', {}, header.map((name) => html('th', {}, name))),
      rows.map((row) => html('tr', {}, row.map(cell))));
}

function swatch(colour) { return html('span', {class: 'swatch', style: `background:${colour}`}); }

function clamp(value, low, high) { return Math.min(Math.max(value, low), high); }

function numberText(value, digits = 5) {
  if (typeof value !== 'number') return 'none';
  return Number.isInteger(value) ? value.toLocaleString('en') : String(+value.toPrecision(digits));
}

/** About `count` round numbers between two limits. */
function roundTicks(low, high, count) {
  const rough = (high - low) / count;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough * 0.8);
  const first = Math.ceil(low / step);
  const length = clamp(Math.floor(high / step + 1e-9) - first + 1, 0, 3 * count) || 0;
  return Array.from({length}, (_, i) => +((first + i) * step).toPrecision(12) + 0);
}

/** Calls `drag(dx, dy, event)`, `click(x, y)`, `hover(x, y)` and `zoom(factor, x, y, event)`. */
function listenToPointer(canvas, {drag, click, hover, zoom}) {
  let last = null;
  let travel = 0;
  canvas.addEventListener('pointerdown', (event) => {
    canvas.setPointerCapture(event.pointerId);
    last = event;
    travel = 0;
  });
  canvas.addEventListener('pointermove', (event) => {
    if (!last) return hover?.(event.offsetX, event.offsetY);
    const [dx, dy] = [event.clientX - last.clientX, event.clientY - last.clientY];
    travel += Math.hypot(dx, dy);
    last = event;
    drag(dx, dy, event);
  });
  canvas.addEventListener('pointerup', (event) => {
    if (last && travel < 4) click?.(event.offsetX, event.offsetY);
    last = null;
  });
  canvas.addEventListener('pointercancel', () => {
    last = null;
  });
  canvas.addEventListener('wheel', (event) => {
    event.preventDefault();
    // With Shift held, browsers turn the wheel sideways.
    zoom((event.deltaY || event.deltaX) < 0 ? 1.25 : 0.8, event.offsetX, event.offsetY, event);
  }, {passive: false});
}

/** A function that asks for `draw` once before the next frame. A new size asks too. */
function redrawer(canvas, draw) {
  let asked = false;
  const ask = () => {
    if (asked) return;
    asked = true;
    requestAnimationFrame(() => {
      asked = false;
      if (canvas.clientWidth > 0) draw();
    });
  };
  new ResizeObserver(ask).observe(canvas);
  return ask;
}
