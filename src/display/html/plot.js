// Plots as SVG.

function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);
}

const PLOT = {
  width: 420,
  height: 250,
  left: 62,
  right: 410,
  top: 8,
  bottom: 212
};

function extent(values, margin) {
  const low = values.reduce((a, b) => Math.min(a, b));
  const high = values.reduce((a, b) => Math.max(a, b));
  const room = (high - low || Math.abs(high) || 1) * margin;
  return [low - room, high + room];
}

function logarithmicTicks(low, high) {
  const factors = high / low > 300 ? [1] : [1, 2, 5];
  const ticks = [];
  for (let power = Math.floor(Math.log10(low)); 10 ** power <= high && ticks.length < 99; ++power) {
    ticks.push(...factors.map((factor) => +(factor * 10 ** power).toPrecision(3)));
  }
  return ticks.filter((tick) => tick >= low && tick <= high);
}

/** An axis that spans `values`, from the pixel `first` to the pixel `last`. */
function scaleOf(values, margin, logarithmic, first, last) {
  const warp = logarithmic ? (value) => Math.log(Math.max(value, 1e-300)) : (value) => value;
  const [low, high] = extent(values.map(warp), margin);
  const share = (value) => (warp(value) - low) / (high - low);
  return {
    share,
    place: (value) => Math.round(10 * (first + clamp(share(value), 0, 1) * (last - first))) / 10,
    ticks: logarithmic ? logarithmicTicks(Math.exp(low), Math.exp(high)) : roundTicks(low, high, 6)
  };
}

/** Large counts would run into the axis's label. */
function tickText(value) {
  if (Math.abs(value) < 1e4) return numberText(value);
  return value.toLocaleString('en', {notation: 'compact', maximumSignificantDigits: 7});
}

function plotFrame(xTicks, yTicks, {toX, toY}, xLabel, yLabel, xText) {
  const {left, right, top, bottom} = PLOT;
  const text = (x, y, anchor, words) => svg('text', {x, y, 'text-anchor': anchor}, words);
  return [
    xTicks.map(
        (x) =>
            [svg('path', {class: 'grid', d: `M${toX(x)} ${top}V${bottom}`}),
             text(toX(x), bottom + 14, 'middle', xText(x))]),
    yTicks.map(
        (y) =>
            [svg('path', {class: 'grid', d: `M${left} ${toY(y)}H${right}`}),
             text(left - 4, toY(y) + 4, 'end', tickText(y))]),
    svg('path', {class: 'frame', d: `M${left} ${top}H${right}V${bottom}H${left}Z`}),
    text((left + right) / 2, bottom + 31, 'middle', xLabel),
    svg('g', {
      transform: 'rotate(-90)',
      style: yLabel.length > 30 && `font-size:${Math.min(11, 390 / yLabel.length)}px`
    },
        text(-(top + bottom) / 2, 11, 'middle', yLabel)),
  ];
}

function plotMarks({points, steps}, side, {toX, toY, shareOfY}) {
  const stroke = SIDE_COLOURS[side];
  if (steps) {
    const d = points.map((p, i) => `${i ? 'L' : 'M'}${toX(p.from)} ${toY(p.y)}H${toX(p.to)}`);
    return svg('path', {class: `side-${side}`, d: d.join(''), stroke, fill: 'none'});
  }
  return svg('g', {class: `side-${side}`, stroke, fill: side ? 'none' : stroke}, points.map((p) => {
    const [x, y] = [(toX(p.from) + toX(p.to)) / 2, toY(p.y)];
    const inward = (shareOfY(p.y) > 1) - (shareOfY(p.y) < 0);
    const marks = inward ? svg('path', {class: 'beyond', d: `M${x} ${y}l3 ${6 * inward}h-6Z`}) : [
      svg('path', {d: `M${x} ${toY(p.low)}V${toY(p.high)}`, opacity: p.minor ? 0.25 : 0.5}),
      svg('circle', {cx: x, cy: y, r: side ? 2.8 : 1.7})
    ];
    return svg('g', {}, svg('title', {}, p.text), marks);
  }));
}

/** A figure whose axes span `xs` and `ys`. `draw({toX, toY, shareOfY})` gives its content. */
function framedPlot(xs, ys, draw, options) {
  const {title, xLabel, yLabel, logarithmic, logarithmicY, notes = [], xText = numberText} =
      options;
  const name = `${yLabel} against ${xLabel}`;
  const figure = (content) => html(
      'figure', {}, title ? html('h4', {}, title) : null, content,
      html('figcaption', {class: 'note'}, notes.join('; ')));
  if (xs.length === 0) return figure(html('p', {class: 'note'}, `${name}: no entries`));
  const x = scaleOf(xs, 0.01, logarithmic, PLOT.left, PLOT.right);
  const y = scaleOf(ys, 0.05, logarithmicY, PLOT.bottom, PLOT.top);
  const scales = {toX: x.place, toY: y.place, shareOfY: y.share};
  return figure(
      svg('svg', {'viewBox': `0 0 ${PLOT.width} ${PLOT.height}`, 'role': 'img', 'aria-label': name},
          plotFrame(x.ticks, y.ticks, scales, xLabel, yLabel, xText), draw(scales)));
}

/**
 * `series` has for each side {steps, points: [{from, to, y, low, high, text, minor}]}. The y axis
 * spans all points but the minor ones; the longest quarter of the intervals may run into the frame.
 * `options.guide` is a line to compare with, as a list of [x, y], and `options.spansY` lists
 * further values that the axis spans.
 */
function plot(series, options) {
  const points = series.flatMap((each) => each.points);
  const major = points.filter((p) => !p.minor);
  const lengths = major.map((p) => p.high - p.low).sort((a, b) => a - b);
  const usual = lengths[Math.floor(0.75 * lengths.length)];
  const guide = options.guide ?? [];
  let ys = major.flatMap((p) => (p.high - p.low > usual ? [p.y] : [p.low, p.high]));
  ys.push(...guide.map(([, y]) => y), ...(options.spansY ?? []));
  // A logarithmic axis is for counts, so it ends just below 1.
  if (options.logarithmicY) ys = [0.8, 10, ...ys.filter((y) => y >= 1)];
  const draw = (scales) => {
    const line = guide.map(([x, y], i) => `${i ? 'L' : 'M'}${scales.toX(x)} ${scales.toY(y)}`);
    return [
      line.length > 0 && svg('path', {class: 'guide', d: line.join('')}),
      series.map((each, side) => plotMarks(each, side, scales))
    ];
  };
  return framedPlot(points.flatMap((p) => [p.from, p.to]), ys, draw, options);
}
