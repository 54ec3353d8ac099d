// The page of `driftlock qa`.

const runs = [data.report, data.report.overlay].filter(Boolean);

const GROUPS = {
  tracks: 'Tracks',
  sector_tracks: 'Sector tracks',
  clusters: 'Clusters'
};
/** Titles, the plots that fall under them, and whether they start open. The first match wins. */
const TOPICS = [
  ['Against occupancy', /\/occupancy(\/width)?$/, true],
  ['Rates', /^(efficiency|clone_rate|fake_rate|purity)\//, true],
  ['Residuals', /^residual\/\w+$/, true],
  ['Resolutions', /^residual\/.*\/width$/, true],
  ['Biases', /^residual\//, false],
  ['Pulls', /^pull\/\w+$/, true],
  ['Widths of the pulls', /^pull\/.*\/width$/, false],
  ['Means of the pulls', /^pull\//, false],
  ['Attachment of the clusters', /^attachment\//, true],
  ['Distributions', /^/, true],
];

function edge({low, high, bins, logarithmic}, i) {
  return logarithmic ? low * (high / low) ** (i / bins) : low + (high - low) * i / bins;
}

function seriesOf(each) {
  if (!each) return {points: []};
  const span = (bin) => ({from: edge(each.axis, bin), to: edge(each.axis, bin + 1)});
  if (each.counts) {
    return {steps: true, points: each.counts.map((y, bin) => ({...span(bin), y, low: 0, high: y}))};
  }
  return {
    points: each.bin.map((bin, i) => {
      const [y, low, high] = [each.value[i], each.low[i], each.high[i]];
      const text = `${numberText(y)} (${numberText(low)} to ${numberText(high)}), ${
          each.entries[i]} entries`;
      return {...span(bin), y, low, high, text};
    })
  };
}

function figureOf(group, name) {
  const sides = runs.map((run) => run.plots[group]?.[name]);
  const {axis, label} = sides.find(Boolean);
  const notes = sides.flatMap((each, side) => {
    const beyond = each?.counts ? each.underflow + each.overflow : each?.outside;
    return beyond > 0 ? [`${side ? 'overlay: ' : ''}${numberText(beyond)} not on the axis`] : [];
  });
  const figure = plot(
      sides.map(seriesOf),
      {xLabel: axis.label, yLabel: label ?? 'entries', logarithmic: axis.logarithmic, notes});
  figure.dataset.name = `${group}/${name}`;
  return figure;
}

function flatten(value, name) {
  if (value === undefined) return [];
  if (value === null || typeof value !== 'object') return [[name, value]];
  return Object.entries(value).flatMap(([key, inner]) => flatten(inner, `${name}.${key}`));
}

function figureTables(group) {
  const sides = runs.map((run) => new Map(flatten(run[group], group)));
  const names = [...new Set(sides.flatMap((side) => [...side.keys()]))];
  const header = () =>
      ['figure', ...runs.map((_, i) => [swatch(SIDE_COLOURS[i]), i ? 'overlay' : 'this run'])];
  const rows = names.map((name) => [name, ...sides.map((side) => numberText(side.get(name), 4))]);
  const height = Math.max(4, Math.ceil(rows.length / 3));
  const tables = [];
  while (rows.length > 0) tables.push(table(header(), rows.splice(0, height)));
  return html('div', {class: 'row'}, tables);
}

function groupSection(group) {
  const names = [...new Set(runs.flatMap((run) => Object.keys(run.plots[group] ?? {})))];
  const topics = TOPICS.map((topic) => {
    const own = names.filter((name) => TOPICS.find((each) => each[1].test(name)) === topic);
    if (own.length === 0) return null;
    const plots = html('div', {class: 'plots'});
    const draw = () =>
        plots.hasChildNodes() || plots.append(...own.map((name) => figureOf(group, name)));
    if (topic[2]) draw();
    return html(
        'details', {open: topic[2] && '', toggle: draw}, html('summary', {}, topic[0]), plots);
  });
  return html('section', {id: group}, html('h2', {}, GROUPS[group]), figureTables(group), topics);
}

function requirementsSection(requirements) {
  const rows = requirements.map(
      (each) =>
          [html('td', {class: each.met ? 'good' : 'bad'}, each.met ? 'met' : 'missed'),
           `${each.figure} ${each.relation} ${each.limit}`, numberText(each.value)]);
  return html(
      'section', {id: 'requirements'}, html('h2', {}, 'Requirements'),
      table(['', 'requirement', 'value'], rows));
}

const groups = Object.keys(GROUPS).filter((group) => runs.some((run) => run.plots[group]));
show(
    heading(`QA of ${data.report.input}`),
    runs.map(
        (run, side) => html(
            'p', {}, swatch(SIDE_COLOURS[side]), String(run.input),
            run.particles ? `: ${numberText(run.particles.findable)} findable particles of ${
                                numberText(run.particles.generated)}` :
                            '')),
    html('p', {class: 'note'}, 'Bars are 68.3 % intervals. Point at a marker for its numbers.'),
    html('nav', {}, groups.map((group) => html('a', {href: `#${group}`}, GROUPS[group]))),
    data.report.requirements ? requirementsSection(data.report.requirements) : null,
    groups.map(groupSection));
