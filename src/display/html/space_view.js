// The detector in three dimensions, in parallel projection. It sets the pixels itself, which is
// fast enough for a million points and needs no WebGL.

class SpaceView {
  static ANGLES = {'3D': [1.0, 0.35], 'x-y': [0, 0], 'z-y': [-Math.PI / 2, 0]};
  /** Pixels, as alpha, blue, green and red. */
  static BACKGROUND = 0xff17110d;
  static FAINT = 0xff222020;

  /** `pick(layer, point)` is told of a click on a point. */
  constructor(outline, pick) {
    this.canvas =
        html('canvas', {'class': 'space-view', 'aria-label': 'The detector in three dimensions'});
    this.node = html(
        'div', {}, this.canvas,
        html(
            'p', {class: 'note'},
            'Drag to rotate, with Shift to move; wheel to zoom; click a point to open its row.'));
    this.outline = outline;
    const [x, y, z] = [0, 1, 2].map(
        (axis) => Math.max(...outline.xyz.filter((_, j) => j % 3 === axis).map(Math.abs)));
    const radius = 1.1 * Math.max(x, y);
    /** Where the names of the axes stand, just outside the outline. */
    this.axisEnds = [radius, 0, 0, 0, radius, 0, 0, 0, 1.16 * z];
    this.part = null;
    this.pivot = [0, 0, 0];
    this.layers = [];
    this.redraw = redrawer(this.canvas, () => this.draw());
    this.look('3D');
    listenToPointer(this.canvas, {
      drag: (dx, dy, event) => this.drag(dx, dy, event.shiftKey),
      zoom: (factor, x, y) => this.zoomAbout(factor, x, y),
      click: (x, y) => {
        const closest = this.closestTo(x * devicePixelRatio, y * devicePixelRatio);
        if (closest) pick(...closest);
      },
    });
  }

  /**
   * Each layer is {rgb, xyz, joined, faint}: three coordinates in cm for each point, NaN to hide
   * it; for lines whether a point is joined to the one before; and whether a point is drawn
   * faintly.
   */
  set(layers) {
    this.layers = layers;
    this.redraw();
  }

  look(name) {
    [this.yaw, this.pitch] = SpaceView.ANGLES[name];
    this.zoom = null;  // Until the next drawing, which knows the canvas's size.
    this.redraw();
  }

  /** Turns about the outline `part` from now on, and frames it. Null is the whole detector. */
  frame(part) {
    this.part = part;
    this.pivot = [0, 1, 2].map((axis) => {
      const values = part?.xyz.filter((_, j) => j % 3 === axis) ?? [0];
      return (Math.min(...values) + Math.max(...values)) / 2;
    });
    this.zoom = null;
    this.redraw();
  }

  /**
   * Brings the framed outline and all but the faint points into sight. Lines may run out of a part
   * of the detector, so they do not count then.
   */
  fit() {
    this.zoom = 1;
    this.shift = [0, 0];
    const layers = this.layers.filter((layer) => !(this.part && layer.joined));
    const [low, high] = [[Infinity, Infinity], [-Infinity, -Infinity]];
    for (const {xyz, faint} of [this.part ?? this.outline, ...layers]) {
      this.project(xyz, (i, x, y) => {
        if (faint?.[i] || Number.isNaN(x + y)) return;
        low[0] = Math.min(low[0], x);
        low[1] = Math.min(low[1], y);
        high[0] = Math.max(high[0], x);
        high[1] = Math.max(high[1], y);
      });
    }
    const size = [this.canvas.width, this.canvas.height];
    this.zoom = 0.92 * Math.min(...size.map((length, i) => length / (high[i] - low[i])));
    this.shift =
        size.map((length, i) => this.zoom * (length - low[i] - high[i]) / 2 / devicePixelRatio);
  }

  drag(dx, dy, moves) {
    if (moves) {
      this.shift = [this.shift[0] + dx, this.shift[1] + dy];
    } else {
      this.yaw += dx / 200;
      this.pitch = clamp(this.pitch + dy / 200, -Math.PI / 2, Math.PI / 2);
    }
    this.redraw();
  }

  zoomAbout(wanted, x, y) {
    if (this.zoom === null) this.fit();
    const factor = clamp(this.zoom * wanted, 0.005, 300) / this.zoom;
    const pointer = [x - this.canvas.clientWidth / 2, y - this.canvas.clientHeight / 2];
    this.shift = this.shift.map((shift, i) => pointer[i] + (shift - pointer[i]) * factor);
    this.zoom *= factor;
    this.redraw();
  }

  /** Calls `visit(i, x, y)` with each point's place in the canvas's pixels. */
  project(xyz, visit) {
    const {width, height} = this.canvas;
    const scale = this.zoom * Math.min(width / 740, height / 660);
    const [cy, sy, cp, sp] =
        [Math.cos(this.yaw), Math.sin(this.yaw), Math.cos(this.pitch), Math.sin(this.pitch)];
    const [pivotX, pivotY, pivotZ] = this.pivot;
    const x0 = width / 2 + this.shift[0] * devicePixelRatio;
    const y0 = height / 2 + this.shift[1] * devicePixelRatio;
    for (let i = 0, j = 0; j < xyz.length; ++i, j += 3) {
      const x = xyz[j] - pivotX, y = xyz[j + 1] - pivotY, z = xyz[j + 2] - pivotZ;
      visit(i, x0 + scale * (cy * x + sy * z), y0 - scale * (cp * y - sp * (cy * z - sy * x)));
    }
  }

  closestTo(x, y) {
    let closest = null;
    let least = (12 * devicePixelRatio) ** 2;
    for (const layer of this.layers.filter((each) => each.name)) {
      this.project(layer.xyz, (i, px, py) => {
        const distance = (px - x) ** 2 + (py - y) ** 2;
        if (distance <= least && !layer.faint?.[i]) [closest, least] = [[layer, i], distance];
      });
    }
    return closest;
  }

  paint(pixels, {name, xyz, joined, faint, rgb}) {
    const {width, height} = this.canvas;
    // Tracks take turns among a few shades, which tells them apart in a crowd.
    const shades = (name && joined ? [1, 0.55, 0.85, 0.7] : [1]).map((shade) => {
      const [red, green, blue] = rgb.map((part) => part * shade);
      return 0xff000000 | blue << 16 | green << 8 | red;
    });
    let line = 0;
    const dot = (x, y, colour = shades[line]) => {
      if (!(x >= 0 && x < width && y >= 0 && y < height)) return;
      const pixel = (y | 0) * width + (x | 0);
      if (colour !== SpaceView.FAINT || pixels[pixel] === SpaceView.BACKGROUND)
        pixels[pixel] = colour;
    };
    const size = joined ? 1 : clamp(Math.round(Math.sqrt(this.zoom) * devicePixelRatio), 1, 4);
    let lastX = NaN, lastY = NaN;
    this.project(xyz, (i, x, y) => {
      if (!joined?.[i]) line = (line + 1) % shades.length;
      if (faint?.[i]) return dot(x, y, SpaceView.FAINT);
      for (let k = 0; k < size * size; ++k) dot(x + k % size, y + (k / size | 0));
      const inSight = Math.max(x, lastX) >= 0 && Math.min(x, lastX) < width &&
          Math.max(y, lastY) >= 0 && Math.min(y, lastY) < height;
      if (joined?.[i] && inSight) {
        const steps = Math.min(Math.max(Math.abs(x - lastX), Math.abs(y - lastY)), 20000);
        for (let k = 1; k < steps; ++k)
          dot(lastX + (x - lastX) * k / steps, lastY + (y - lastY) * k / steps);
      }
      lastX = x;
      lastY = y;
    });
  }

  draw() {
    const {canvas} = this;
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = canvas.clientHeight * devicePixelRatio;
    if (this.zoom === null) this.fit();
    const c = canvas.getContext('2d');
    const image = c.createImageData(canvas.width, canvas.height);
    const pixels = new Uint32Array(image.data.buffer).fill(SpaceView.BACKGROUND);
    for (const layer of [this.outline, this.part, ...this.layers].filter(Boolean))
      this.paint(pixels, layer);
    c.putImageData(image, 0, 0);
    c.fillStyle = '#9aa5b5';
    c.font = `${12 * devicePixelRatio}px system-ui, sans-serif`;
    c.textAlign = 'center';
    const names = ['x', 'y', 'z, side A'];
    this.project(this.axisEnds, (i, x, y) => c.fillText(names[i], x, y));
  }
}
