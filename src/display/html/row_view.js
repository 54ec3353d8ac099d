// One pad row: pads across, time downward.

const MARKERS = {
  plus: (c, x, y) => {
    c.moveTo(x - 5, y);
    c.lineTo(x + 5, y);
    c.moveTo(x, y - 5);
    c.lineTo(x, y + 5);
  },
  cross: (c, x, y) => {
    c.moveTo(x - 5, y - 5);
    c.lineTo(x + 5, y + 5);
    c.moveTo(x + 5, y - 5);
    c.lineTo(x - 5, y + 5);
  },
  circle: (c, x, y) => {
    c.moveTo(x + 7, y);
    c.arc(x, y, 7, 0, 2 * Math.PI);
  },
  square: (c, x, y) => c.rect(x - 9, y - 9, 18, 18),
  diamond: (c, x, y) => {
    c.moveTo(x - 8, y);
    c.lineTo(x, y - 8);
    c.lineTo(x + 8, y);
    c.lineTo(x, y + 8);
    c.closePath();
  },
};
const MARKER_SIGNS = {
  cell: '■',
  plus: '+',
  cross: '×',
  circle: '○',
  square: '□',
  diamond: '◇'
};

const CHARGE_DECADES = 3;

/** From dark to light grey, over 1 to 1,000 ADC counts. The colours are left to the markers. */
function chargeColour(charge) {
  const share = clamp(Math.log10(Math.max(charge, 1)) / CHARGE_DECADES, 0, 1);
  return `hsl(0 0% ${14 + 78 * share}%)`;
}

class RowView {
  static MARGIN = {left: 64, bottom: 36, top: 6, right: 62};

  constructor() {
    this.canvas = html('canvas', {'class': 'row-view', 'aria-label': 'A pad row against time'});
    this.readout = html('p', {class: 'note readout'});
    this.node = html(
        'div', {}, this.canvas, this.readout,
        html(
            'p', {class: 'note'},
            'Drag to move; wheel to zoom, with Shift in time only; double-click to reset.'));
    this.layers = [];
    this.redraw = redrawer(this.canvas, () => this.draw());
    this.canvas.addEventListener('dblclick', () => this.look(this.home));
    listenToPointer(this.canvas, {
      drag: (dx, dy) => this.move(dx, dy),
      zoom: (factor, x, y, event) => this.zoom(event.shiftKey ? 1 : factor, factor, x, y),
      hover: (x, y) => this.describe(x, y),
    });
  }

  /**
   * Each layer is {name, marker, colour, points: [{pad, time, charge, text}], cut}, where `cut` is
   * the time bin from which it is incomplete. `home` is {pad: [low, high], time: [low, high]}.
   */
  set(layers, home) {
    this.layers = layers;
    this.home = home;
    this.look(this.window ?? home);
  }

  look(window) {
    this.window = window;
    this.redraw();
  }

  get box() {
    const {left, right, top, bottom} = RowView.MARGIN;
    return {
      left,
      top,
      width: this.canvas.clientWidth - left - right,
      height: this.canvas.clientHeight - top - bottom
    };
  }

  /** From pads and time bins to pixels. */
  get scales() {
    const {box, window: {pad, time}} = this;
    const [perPad, perBin] = [box.width / (pad[1] - pad[0]), box.height / (time[1] - time[0])];
    return {
      perPad,
      perBin,
      toX: (p) => box.left + (p - pad[0]) * perPad,
      toY: (t) => box.top + (t - time[0]) * perBin
    };
  }

  move(dx, dy) {
    const {perPad, perBin} = this.scales;
    this.look({
      pad: this.window.pad.map((p) => p - dx / perPad),
      time: this.window.time.map((t) => t - dy / perBin)
    });
  }

  zoom(padFactor, timeFactor, x, y) {
    const about = ([low, high], home, share, factor) => {
      const span = clamp((high - low) / factor, 3, Math.max(1.5 * (home[1] - home[0]), 140));
      const first = low + share * (high - low - span);
      return [first, first + span];
    };
    const {box, window, home} = this;
    this.look({
      pad: about(window.pad, home.pad, (x - box.left) / box.width, padFactor),
      time: about(window.time, home.time, (y - box.top) / box.height, timeFactor)
    });
  }

  describe(x, y) {
    const {toX, toY, perPad, perBin} = this.scales;
    const texts = this.layers.flatMap((layer) => {
      const [reachX, reachY] =
          layer.marker === 'cell' ? [Math.max(perPad, 1) / 2, Math.max(perBin, 1) / 2] : [8, 8];
      const point = layer.points.find(
          (p) => Math.abs(toX(p.pad) - x) <= reachX && Math.abs(toY(p.time) - y) <= reachY);
      if (!point) return [];
      return [
        `${point.text ?? layer.name}: pad ${+ point.pad.toFixed(2)}, time ${
            + point.time.toFixed(2)}` +
        (point.charge ? `, ${numberText(point.charge)} ADC` : '')
      ];
    });
    this.readout.textContent = texts.join(' | ');
  }

  drawAxes(c) {
    const {box, window, scales: {toX, toY}} = this;
    c.fillStyle = c.strokeStyle = '#9aa5b5';
    c.font = '12px system-ui, sans-serif';
    c.strokeRect(box.left, box.top, box.width, box.height);
    c.textAlign = 'center';
    for (const pad of roundTicks(...window.pad, 7))
      c.fillText(pad, toX(pad), box.top + box.height + 15);
    c.fillText('pad', box.left + box.width / 2, box.top + box.height + 30);
    c.textAlign = 'right';
    for (const time of roundTicks(...window.time, 8)) c.fillText(time, box.left - 5, toY(time) + 4);
    c.save();
    c.rotate(-Math.PI / 2);
    c.textAlign = 'center';
    c.fillText('time bin', -box.top - box.height / 2, 13);
    c.restore();
  }

  drawChargeScale(c) {
    const {box} = this;
    const [left, top, height] =
        [box.left + box.width + 8, box.top + 36, Math.min(box.height - 44, 200)];
    for (let y = 0; y < height; ++y) {
      c.fillStyle = chargeColour(10 ** (CHARGE_DECADES * (1 - y / height)));
      c.fillRect(left, top + y, 12, 1.5);
    }
    c.fillStyle = '#9aa5b5';
    c.textAlign = 'left';
    c.fillText('ADC', left, box.top + 11);
    c.fillText('counts', left, box.top + 24);
    for (let decade = 0; decade <= CHARGE_DECADES; ++decade)
      c.fillText(10 ** decade, left + 16, top + height * (1 - decade / CHARGE_DECADES) + 4);
  }

  drawLayer(c, {marker, colour, points}) {
    const {toX, toY, perPad, perBin} = this.scales;
    const [early, late] = this.window.time;
    c.beginPath();
    for (const {pad, time, charge} of points) {
      if (time < early - 1 || time > late + 1) continue;
      if (marker === 'cell') {
        c.fillStyle = chargeColour(charge);
        c.fillRect(toX(pad - 0.5), toY(time - 0.5), Math.max(perPad, 1), Math.max(perBin, 1));
        if (Math.min(perPad, perBin) < 26) continue;
        c.fillStyle = charge > 40 ? '#000' : '#c9d3e0';
        c.fillText(numberText(charge, 4), toX(pad - 0.5) + 2, toY(time - 0.5) + 10);
      } else {
        MARKERS[marker](c, toX(pad), toY(time));
      }
    }
    c.strokeStyle = colour;
    c.stroke();
  }

  drawCut(c, {name, cut}, line) {
    const {box} = this;
    const y = Math.max(this.scales.toY(cut - 0.5), box.top);
    c.fillStyle = '#ff5c4d22';
    c.fillRect(box.left, y, box.width, box.height);
    c.fillStyle = '#ff9d94';
    c.fillText(
        `${name}: over the limit from time bin ${cut} on`, box.left + 6, y + 15 * (line + 1));
  }

  draw() {
    const {canvas, box} = this;
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = canvas.clientHeight * devicePixelRatio;
    const c = canvas.getContext('2d');
    c.scale(devicePixelRatio, devicePixelRatio);
    c.fillStyle = '#0d1117';
    c.fillRect(0, 0, canvas.clientWidth, canvas.clientHeight);
    this.drawAxes(c);
    if (this.layers.some((layer) => layer.marker === 'cell')) this.drawChargeScale(c);
    c.beginPath();
    c.rect(box.left, box.top, box.width, box.height);
    c.clip();
    c.lineWidth = 1.4;
    c.font = '10px system-ui, sans-serif';
    c.textAlign = 'left';
    for (const layer of this.layers) this.drawLayer(c, layer);
    this.layers.filter((layer) => Number.isFinite(layer.cut))
        .forEach((layer, i) => this.drawCut(c, layer, i));
  }
}
