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
  const ticks = [];
  for (let power = Math.floor(Math.log10(low)); 10 ** power <= high && ticks.length < 99; ++power) {
    ticks.push(...[1, 2, 5].map((factor) => +(factor * 10 ** power).toPrecision(3)));
  }
  return ticks.filter((tick) => tick >= low && tick <= high);
}

function plotFrame(xTicks, yTicks, toX, toY, xLabel, yLabel, xText) {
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
             text(left - 4, toY(y) + 4, 'end', numberText(y))]),
    svg('path', {class: 'frame', d: `M${left} ${top}H${right}V${bottom}H${left}Z`}),
    text((left + right) / 2, bottom + 31, 'middle', xLabel),
    svg('g', {transform: 'rotate(-90)'}, text(-(top + bottom) / 2, 11, 'middle', yLabel)),
  ];
}

function plotMarks({points, steps}, side, toX, toY) {
  const stroke = SIDE_COLOURS[side];
  if (steps) {
    const d = points.map((p, i) => `${i ? 'L' : 'M'}${toX(p.from)} ${toY(p.y)}H${toX(p.to)}`);
    return svg('path', {class: `side-${side}`, d: d.join(''), stroke, fill: 'none'});
  }
  return svg('g', {class: `side-${side}`, stroke, fill: side ? 'none' : stroke}, points.map((p) => {
    const x = (toX(p.from) + toX(p.to)) / 2;
    return svg(
        'g', {}, svg('title', {}, p.text),
        svg('path', {d: `M${x} ${toY(p.low)}V${toY(p.high)}`, opacity: 0.5}),
        svg('circle', {cx: x, cy: toY(p.y), r: side ? 2.8 : 1.5}));
  }));
}

/**
 * `series` has for each side {steps, points: [{from, to, y, low, high, text}]}. The axes span all
 * points; the longest quarter of the intervals may run into the frame.
 */
function plot(series, {xLabel, yLabel, logarithmic = false, notes = [], xText = numberText}) {
  const points = series.flatMap((each) => each.points);
  const caption = html('figcaption', {class: 'note'}, notes.join('; '));
  if (points.length === 0) {
    return html(
        'figure', {}, html('p', {class: 'note'}, `${yLabel} against ${xLabel}: no entries`),
        caption);
  }
  const warp = logarithmic ? Math.log : (x) => x;
  const [x0, x1] = extent(points.flatMap((p) => [warp(p.from), warp(p.to)]), 0.01);
  const lengths = points.map((p) => p.high - p.low).sort((a, b) => a - b);
  const usual = lengths[Math.floor(0.75 * lengths.length)];
  const [y0, y1] =
      extent(points.flatMap((p) => (p.high - p.low > usual ? [p.y] : [p.low, p.high])), 0.05);
  const tenth = (value) => Math.round(10 * value) / 10;
  const toX = (x) => tenth(PLOT.left + (warp(x) - x0) / (x1 - x0) * (PLOT.right - PLOT.left));
  const toY = (y) =>
      tenth(PLOT.bottom - clamp((y - y0) / (y1 - y0), 0, 1) * (PLOT.bottom - PLOT.top));
  const xTicks = logarithmic ? logarithmicTicks(Math.exp(x0), Math.exp(x1)) : roundTicks(x0, x1, 6);
  return html(
      'figure', {},
      svg('svg', {
        'viewBox': `0 0 ${PLOT.width} ${PLOT.height}`,
        'role': 'img',
        'aria-label': `${yLabel} against ${xLabel}`
      },
          plotFrame(xTicks, roundTicks(y0, y1, 5), toX, toY, xLabel, yLabel, xText),
          series.map((each, side) => plotMarks(each, side, toX, toY))),
      caption);
}
