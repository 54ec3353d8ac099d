// The page of `driftlock display`.

const {detector} = data;
const SECTORS = 2 * detector.sectors_per_side;
const LAST_ROW = detector.rows.length - 1;

/** In the order of drawing. */
const STYLES = {
  'digits': {rgb: [150, 150, 150], marker: 'cell', one: 'digit', on: true},
  'clusters': {rgb: [70, 190, 255], marker: 'plus', one: 'cluster', on: true},
  'truth': {rgb: [90, 214, 120], marker: 'cross', one: 'particle', on: false},
  'tracklets': {rgb: [214, 120, 255], marker: 'diamond', one: 'tracklet', on: false},
  'sector-tracks': {rgb: [255, 105, 97], marker: 'square', one: 'sector track', on: false},
  'tracks': {rgb: [255, 190, 60], marker: 'circle', one: 'track', on: true},
};
const COLUMN_TYPES = {
  row: Uint16Array,
  pad: Int16Array,
  time: Float32Array,
  charge: Float32Array,
  id: Uint32Array,
  start: Uint32Array,
  q_over_pt: Float32Array,
};
const PAD_UNITS = 64;
/** Weaker digits are mostly noise, which would fog the 3D view. */
const FAINT_BELOW_ADC = 6;

function unpack(text, Type) {
  const characters = atob(text);
  const bytes = new Uint8Array(characters.length);
  for (let i = 0; i < bytes.length; ++i) bytes[i] = characters.charCodeAt(i);
  return new Type(bytes.buffer);
}

function loadLayer(name) {
  const {columns, account, shown, cut_time_bin: cut} = data.layers[name];
  const layer = {
    name,
    account,
    shown,
    cut,
    ...STYLES[name],
    colour: `rgb(${STYLES[name].rgb})`,
    present: Boolean(columns)
  };
  for (const [column, text] of Object.entries(columns ?? {}))
    layer[column] = unpack(text, COLUMN_TYPES[column]);
  if (name === 'digits' && columns)
    layer.faint = layer.charge.map((charge) => charge < FAINT_BELOW_ADC);
  if (layer.start) {
    layer.joined = new Uint8Array(layer.row.length).fill(1);
    for (const first of layer.start) layer.joined[first] = 0;
    // The two sides meet only under the track's own collision time.
    const side = (i) => sideOf(layer.row[i] / ROWS);
    for (let i = 1; i < layer.row.length; ++i) layer.joined[i] &= side(i) === side(i - 1);
  }
  return layer;
}

function describePoint(layer, i) {
  if (!layer.id) return layer.one;
  if (!layer.start) return `${layer.one} ${layer.id[i]}`;
  const object = layer.start.findLastIndex((first) => first <= i);
  return `${layer.one} ${layer.id[object]} (q/pT ${numberText(layer.q_over_pt[object], 3)} c/GeV)`;
}

const SECTOR_ANGLE = 2 * Math.PI / detector.sectors_per_side;
const SECTOR_AXES = Array.from(
    {length: SECTORS},
    (_, s) => [Math.cos((s + 0.5) * SECTOR_ANGLE), Math.sin((s + 0.5) * SECTOR_ANGLE)]);

function sideOf(sector) {
  return sector < detector.sectors_per_side ? 1 : -1;
}

/** The points' global coordinates, if their charge was set free at the state's collision time. */
function coordinatesOf(layer) {
  const xyz = new Float32Array(3 * layer.row.length);
  for (let i = 0; i < layer.row.length; ++i) {
    const sector = layer.row[i] / ROWS | 0;
    const row = detector.rows[layer.row[i] % ROWS];
    const axis = SECTOR_AXES[sector];
    const y = sideOf(sector) * (layer.pad[i] / PAD_UNITS - (row.pads - 1) / 2) * row.pad_width;
    const drift = (layer.time[i] - detector.time_origin - state.collision) * detector.drift_per_bin;
    const hidden = (state.oneSector && sector !== state.sector) ||
        (state.inVolume && (drift < 0 || drift > detector.length));
    xyz[3 * i] = hidden ? NaN : row.x * axis[0] - y * axis[1];
    xyz[3 * i + 1] = row.x * axis[1] + y * axis[0];
    xyz[3 * i + 2] = sideOf(sector) * (detector.length - drift);
  }
  return xyz;
}

function lineLayer(lines, rgb) {
  return {rgb, xyz: lines.flat(2), joined: lines.flatMap((line) => line.map((_, i) => i > 0))};
}

/** Where a row meets the border before `sector`. */
function corner(row, sector, z) {
  const radius = detector.rows[row].x / Math.cos(SECTOR_ANGLE / 2);
  return [radius * Math.cos(sector * SECTOR_ANGLE), radius * Math.sin(sector * SECTOR_ANGLE), z];
}

function detectorOutline() {
  const lines = [];
  for (let s = 0; s < detector.sectors_per_side; ++s) {
    for (const z of [-detector.length, 0, detector.length]) {
      lines.push(
          [corner(0, s + 1, z), corner(0, s, z)],
          [corner(LAST_ROW, s, z), corner(LAST_ROW, s + 1, z)]);
      if (z !== 0) lines.push([corner(0, s, z), corner(LAST_ROW, s, z)]);
    }
    if (s % 3 === 0) lines.push([-1, 1].map((side) => corner(LAST_ROW, s, side * detector.length)));
  }
  return lineLayer(lines, [78, 90, 110]);
}

/** The edges of the sectors that the view is to frame. */
function sectorsOutline(sectors) {
  const lines = sectors.flatMap((sector) => {
    const ends = [0, sideOf(sector) * detector.length];
    const corners = [[0, 0], [0, 1], [LAST_ROW, 1], [LAST_ROW, 0], [0, 0]];
    return [
      ...ends.map((z) => corners.map(([row, step]) => corner(row, sector + step, z))),
      ...corners.map(([row, step]) => ends.map((z) => corner(row, sector + step, z)))
    ];
  });
  return lineLayer(lines, [120, 136, 164]);
}

function rowOutline() {
  const {row, sector} = state;
  const end = sideOf(sector) * detector.length;
  const corners = [[0, 0], [1, 0], [1, end], [0, end], [0, 0]];
  return lineLayer([corners.map(([step, z]) => corner(row, sector + step, z))], [255, 255, 255]);
}

function pointsInRow(layer) {
  const wanted = state.sector * ROWS + state.row;
  const points = [];
  for (let i = layer.row.indexOf(wanted); i >= 0; i = layer.row.indexOf(wanted, i + 1)) {
    points.push({
      pad: layer.pad[i] / PAD_UNITS,
      time: layer.time[i],
      charge: layer.charge?.[i],
      text: describePoint(layer, i)
    });
  }
  return points;
}

function visibleLayers() {
  return layers.filter((layer) => layer.present && layer.on);
}

/** Shows the state. Coordinates are kept unless `moved`. */
function update(moved = false) {
  for (const layer of layers) {
    if (moved) layer.xyz = null;
    if (layer.present && layer.on) layer.xyz ??= coordinatesOf(layer);
  }
  const sectors = state.oneSector ? [state.sector] : detector.chosen_sectors;
  if (sectors.join() !== state.framed) {
    state.framed = sectors.join();
    spaceView.frame(sectors.length < SECTORS ? sectorsOutline(sectors) : null);
  }
  spaceView.set([...visibleLayers(), rowOutline()]);

  const inRow = visibleLayers().map((layer) => ({...layer, points: pointsInRow(layer)}));
  const times = inRow.flatMap((layer) => layer.points.map((point) => point.time));
  const [early, late] =
      [Math.min, Math.max].map((pick) => times.reduce((a, b) => pick(a, b), times[0] ?? 0));
  rowView.set(
      inRow, {pad: [-0.5, detector.rows[state.row].pads - 0.5], time: [early - 10, late + 10]});
  rowContent.textContent =
      inRow.map((layer) => `${numberText(layer.points.length)} ${layer.name}`).join(', ');
  for (const [key, input] of Object.entries(inputs)) input.value = state[key];
}

function openRow(globalRow) {
  Object.assign(state, {sector: globalRow / ROWS | 0, row: globalRow % ROWS});
  rowView.window = null;
  update(state.oneSector);
}

function pick(layer, i) {
  openRow(layer.row[i]);
  const [pad, time] = [layer.pad[i] / PAD_UNITS, layer.time[i]];
  rowView.look({pad: [pad - 15, pad + 15], time: [time - 20, time + 20]});
  rowView.readout.textContent = describePoint(layer, i);
}

function busiestRow() {
  const counts = new Uint32Array(SECTORS * ROWS);
  for (const row of layers.find((layer) => layer.row?.length > 0)?.row ?? []) ++counts[row];
  return counts.indexOf(counts.reduce((a, b) => Math.max(a, b)));
}

function checkbox(id, checked, change, disabled = false) {
  return html('input', {
    id,
    type: 'checkbox',
    checked: checked && '',
    disabled: disabled && '',
    change: (event) => change(event.target.checked)
  });
}

function switchFor(key, text) {
  return html('label', {}, checkbox(key, false, (on) => {
                state[key] = on;
                update(true);
              }), text);
}

/** With `count`, it holds an index of the row to show. */
function numberFor(key, text, count) {
  const change = ({target: {valueAsNumber: value}}) => {
    if (Number.isFinite(value)) state[key] = count ? clamp(Math.round(value), 0, count - 1) : value;
    if (count)
      openRow(state.sector * ROWS + state.row);
    else
      update(true);
  };
  inputs[key] = html(
      'input',
      {id: key, type: 'number', change, ...(count ? {min: 0, max: count - 1} : {step: 10})});
  return html('label', {}, text, ' ', inputs[key]);
}

function layerControl(layer) {
  const box = checkbox(layer.name, layer.present && layer.on, (on) => {
    layer.on = on;
    update();
  }, !layer.present);
  return html(
      'label', {title: layer.account}, box,
      html('span', {class: 'sign', style: `color:${layer.colour}`}, MARKER_SIGNS[layer.marker]),
      layer.name,
      html('span', {class: 'note'}, layer.present ? ` ${numberText(layer.shown)}` : ' none'));
}

/** A layer that was cut off says so openly. The other accounts are a click away. */
function legend() {
  const accountOf = (layer, style) => html('p', {class: style}, `${layer.name}: ${layer.account}`);
  return html(
      'div', {class: 'layers'}, layers.map(layerControl),
      html(
          'details', {}, html('summary', {}, 'Details'),
          layers.map((layer) => accountOf(layer, 'note'))),
      layers.filter((layer) => Number.isFinite(layer.cut))
          .map((layer) => accountOf(layer, 'note bad')));
}

function saveButton(view, download) {
  return html(
      'button', {click: () => html('a', {download, href: view.canvas.toDataURL()}).click()},
      'Save');
}

const layers = Object.keys(STYLES).map(loadLayer);
if (visibleLayers().length === 0)
  layers.forEach((layer) => {
    layer.on = true;
  });
const state = {
  sector: 0,
  row: 0,
  collision: Math.round(detector.collision_time),
  oneSector: false,
  inVolume: false
};
const inputs = {};
const spaceView = new SpaceView(detectorOutline(), pick);
const rowView = new RowView();
const rowContent = html('span', {class: 'note', id: 'row-content'});

show(
    heading([
      data.input, data.sectors && `sectors ${data.sectors}`, data.time && `time bins ${data.time}`
    ].filter(Boolean)
                .join(', ')),
    legend(),
    html(
        'div', {class: 'views'},
        html(
            'div', {},
            html(
                'div', {class: 'controls'},
                Object.keys(SpaceView.ANGLES)
                    .map((name) => html('button', {click: () => spaceView.look(name)}, name)),
                numberFor('collision', 'Collision time bin'),
                switchFor('inVolume', 'Only its drift volume'),
                switchFor('oneSector', 'One sector'), saveButton(spaceView, 'detector.png')),
            spaceView.node),
        html(
            'div', {},
            html(
                'div', {class: 'controls'}, numberFor('sector', 'Sector', SECTORS),
                numberFor('row', 'Row', LAST_ROW + 1), saveButton(rowView, 'row.png')),
            rowView.node, rowContent)));
openRow(busiestRow());
