// The plots of `driftlock qa`.

const runs = [data.report, data.report.overlay].filter(Boolean);

const PARAMETERS = {
  y: 'y',
  z: 'z',
  sin_phi: 'sin φ',
  dz_ds: 'dz/ds',
  q_over_pt: 'q/pT',
  phi: 'φ',
  dip: 'the dip angle',
  pad: 'the pad',
  time: 'the time',
  overlapping_pad: 'the pad in overlaps',
  overlapping_time: 'the time in overlaps',
};
const AXES = {
  pt: 'pT',
  eta: 'η',
  phi: 'φ',
  row: 'row',
  occupancy: 'occupancy',
  slope: 'slope',
  chamber: 'chamber'
};
/** By a plot's name, without its axis and its statistic. */
const SUBJECTS = {
  'efficiency': 'Efficiency',
  'fake_rate': 'Fake rate',
  'clone_rate': 'Clone rate',
  'purity': 'Purity',
  'count': 'Counts',
  'count/clusters': 'Length of the tracks',
  'shape/qmax': 'Peak charge',
  'shape/qtot': 'Total charge',
  'shape/sigma_pad': 'Width across the pads',
  'shape/sigma_time': 'Width in time',
  'attachment/correct': 'Clusters in the right track',
  'attachment/wrong': 'Clusters in a wrong track',
  'attachment/adjacent': 'Clusters beside a track',
  'attachment/none': 'Clusters that no track claims',
  'chi2/per_ndf': 'χ² per degree of freedom',
  'chi2/probability': 'χ² probability',
  'dedx/bands': 'dE/dx against momentum',
  'dedx/pions': 'dE/dx of pions of 0.4 to 0.6 GeV/c',
  'loopers/efficiency': 'Loopers found',
  'loopers/joined': 'Loopers joined',
  'loopers/primary_legs': 'Primary legs, of three or more tracks',
  'secondaries/efficiency': 'Secondaries found',
  'dropped/removable': 'Removable clusters dropped',
  'dropped/wanted': 'Wanted clusters dropped',
};
/** A point with fewer entries does not set the range of its plot. */
const FEW_ENTRIES = 20;

function lookUp(table, key) {
  return Object.hasOwn(table, key) ? table[key] : undefined;
}

function isProfile(name) {
  return /\/(mean|width)$/.test(name);
}

function titleOf(name) {
  const parts = name.split('/');
  const statistic = isProfile(name) ? parts.pop() : undefined;
  const isSpread = /^(residual|pull)$/.test(parts[0]);
  const axis = parts.length > (isSpread ? 2 : 1) && lookUp(AXES, parts.at(-1));
  if (axis) parts.pop();
  let subject = lookUp(SUBJECTS, parts.join('/')) ?? parts.join(' ');
  if (isSpread) {
    const kinds = parts[0] === 'pull' ?
        {all: 'Pull', mean: 'Mean pull', width: 'Width of the pull'} :
        {all: 'Residual', mean: 'Bias', width: 'Resolution'};
    subject = `${kinds[statistic ?? 'all']} of ${lookUp(PARAMETERS, parts[1]) ?? parts[1]}`;
  } else if (statistic && parts[0] === 'dedx') {
    subject = `${statistic === 'mean' ? 'Mean' : 'Width of the'} dE/dx of pions`;
  }
  return axis ? `${subject} against ${axis}` : subject;
}

function edge({low, high, bins, logarithmic}, i) {
  return logarithmic ? low * (high / low) ** (i / bins) : low + (high - low) * i / bins;
}

function spanOf(axis, bin) {
  return {from: edge(axis, bin), to: edge(axis, bin + 1)};
}

function notesOnOutside(sides, countOf, place) {
  return sides.flatMap((each, side) => {
    const count = each ? countOf(each, side) : 0;
    return count > 0 ? [`${side ? 'overlay: ' : ''}${numberText(count)} ${place}`] : [];
  });
}

/** What the counts would be if the fit's errors were right, as {guide, note}. */
function expectationOf(name, {axis, counts, underflow, overflow}) {
  const entries = counts.reduce((a, b) => a + b, underflow + overflow);
  const perUnit = entries * (axis.high - axis.low) / axis.bins;
  const gaussian = (mean, sigma) => Array.from({length: 101}, (_, i) => {
    const z = i / 10 - 5;
    return [mean + z * sigma, perUnit / sigma * Math.exp(-z * z / 2) / Math.sqrt(2 * Math.PI)];
  });
  if (name.startsWith('pull/')) return {guide: gaussian(0, 1), note: 'dashed: a unit Gaussian'};
  if (name === 'chi2/probability')
    return {guide: [[0, perUnit], [1, perUnit]], note: 'dashed: that of a true χ²'};
  const spread = runs.map((run) => run.tracks?.chi2?.expected_spread).find(Number.isFinite);
  if (name === 'chi2/per_ndf' && spread)
    return {guide: gaussian(1, spread), note: 'dashed: the spread that the ndf imply'};
  return {};
}

function histogramFigure(name, sides) {
  const first = sides.find(Boolean);
  const {guide, note} = expectationOf(name, first);
  const isPull = name.startsWith('pull/');
  const tailsOf = (_, side) => runs[side].tracks?.pulls?.[name.split('/')[1]]?.beyond_5;
  const series =
      sides.map((each) => ({
                  steps: true,
                  points: (each?.counts ??
                           []).map((y, bin) => ({...spanOf(each.axis, bin), y, low: 0, high: y}))
                }));
  return plot(series, {
    title: titleOf(name),
    xLabel: first.axis.label,
    yLabel: 'entries',
    logarithmic: first.axis.logarithmic,
    logarithmicY: isPull || name === 'chi2/probability',
    guide,
    notes: [
      note, ...(isPull ? notesOnOutside(sides, tailsOf, 'beyond ±5') : []),
      ...notesOnOutside(sides, (each) => each.underflow + each.overflow, 'not on the axis')
    ].filter(Boolean)
  });
}

/**
 * Marks the points that rest on few entries, and a profile's outliers, unless few others remain.
 */
function markMinor(points, hasOutliers) {
  const sound = points.filter((p) => p.entries >= FEW_ENTRIES);
  const trusted = sound.length >= 3 ? sound : points;
  const ys = trusted.map((p) => p.y).sort((a, b) => a - b);
  const trim = Math.floor(0.15 * ys.length);
  const [low, high] = [ys[trim], ys.at(-1 - trim)];
  const reach = hasOutliers ? 4 * (high - low) : Infinity;
  for (const p of points) p.minor = true;
  for (const p of trusted) p.minor = p.y < low - reach || p.y > high + reach;
}

function curveFigure(name, sides) {
  const {axis, label} = sides.find(Boolean);
  const inPercent = !isProfile(name) || name.startsWith('residual/q_over_pt/');
  const pointOf = (each, bin, i) => {
    const [y, low, high] =
        [each.value, each.low, each.high].map((column) => column[i] * (inPercent ? 100 : 1));
    const entries = each.entries[i];
    const text = `${numberText(y)} (${numberText(low)} to ${numberText(high)}), ${entries} entries`;
    return {...spanOf(each.axis, bin), y, low, high, entries, text};
  };
  const series =
      sides.map((each) => ({points: (each?.bin ?? []).map((bin, i) => pointOf(each, bin, i))}));
  for (const {points} of series) markMinor(points, isProfile(name));
  const ideal = name.endsWith('/width') ? 1 : 0;
  return plot(series, {
    title: titleOf(name),
    xLabel: axis.label,
    yLabel: inPercent ? `${label} (%)` : label,
    logarithmic: axis.logarithmic,
    guide: name.startsWith('pull/') ? [[axis.low, ideal], [axis.high, ideal]] : [],
    spansY: /^(loopers|secondaries)\//.test(name) ? [0, 100] : [],
    xText: (x) => (axis.label === 'chamber' && !Number.isInteger(x) ? '' : numberText(x)),
    notes: notesOnOutside(sides, (each) => each.outside, 'not on the axis')
  });
}

function densityFigure(name, density, side) {
  const {axis, y_axis: yAxis, bin, y_bin: yBin, entries, outside} = density;
  const most = entries.reduce((a, b) => Math.max(a, b), 0);
  const draw = ({toX, toY}) => svg(
      'g', {'class': `side-${side}`, 'fill': SIDE_COLOURS[side], 'shape-rendering': 'crispEdges'},
      entries.map((count, i) => {
        const [x, y] = [spanOf(axis, bin[i]), spanOf(yAxis, yBin[i])];
        return svg('path', {
          d: `M${toX(x.from)} ${toY(y.from)}H${toX(x.to)}V${toY(y.to)}H${toX(x.from)}Z`,
          opacity: Math.log(1 + count) / Math.log(1 + most)
        });
      }));
  return framedPlot([axis.low, axis.high], [yAxis.low, yAxis.high], draw, {
    title: titleOf(name) + (side ? ', overlay' : ''),
    xLabel: axis.label,
    yLabel: yAxis.label,
    logarithmic: axis.logarithmic,
    logarithmicY: yAxis.logarithmic,
    notes: [
      `the darkest cell has ${numberText(most)} tracks, on a logarithmic scale`,
      ...(outside > 0 ? [`${numberText(outside)} not on the axes`] : [])
    ]
  });
}

/** Two densities would hide each other, so each run gets a figure of its own for those. */
function figuresOf(group, name) {
  const sides = runs.map((run) => lookUp(run.plots[group] ?? {}, name));
  const first = sides.find(Boolean);
  const figures = first.y_axis ?
      sides.flatMap((each, side) => (each?.y_axis ? [densityFigure(name, each, side)] : [])) :
      [first.counts ? histogramFigure(name, sides) : curveFigure(name, sides)];
  for (const figure of figures) figure.dataset.name = `${group}/${name}`;
  return figures;
}
