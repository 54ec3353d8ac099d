// The page of `driftlock qa`.

const GROUPS = {
  tracks: 'Tracks',
  sector_tracks: 'Sector tracks',
  clusters: 'Clusters'
};
/**
 * Titles, the plots that fall under them, and whether they start open in the page's first group.
 * The first match wins.
 */
const TOPICS = [
  [
    'Finding and measuring particles',
    /^((efficiency|clone_rate|fake_rate|purity)\/(pt|row)|residual\/q_over_pt\/pt\/width)$/, true
  ],
  ['Errors of the fit', /^(pull|chi2)\/\w+$/, true],
  ['dE/dx', /^dedx\/(\w+|.*\/mean)$/, true],
  ['Loopers and secondaries', /^(loopers|secondaries)\//, true],
  ['Clusters that compression drops', /^dropped\//, true],
  ['Against occupancy', /\/occupancy(\/width)?$/],
  ['Rates against η and φ', /^(efficiency|clone_rate|fake_rate)\//],
  ['Residuals', /^residual\/\w+$/],
  ['Resolutions', /^(residual|dedx)\/.*\/width$/],
  ['Biases', /^residual\//],
  ['Widths of the pulls', /^pull\/.*\/width$/],
  ['Means of the pulls', /^pull\//],
  ['Attachment of the clusters', /^attachment\//],
  ['Distributions', /^/],
];

const percent = (value) => `${(100 * value).toFixed(2)} %`;
const plain = (value) => value.toFixed(2);
/** The figure's name, its title, and its format. TRACKS stands for the page's first group. */
const HEADLINES = [
  ['TRACKS.efficiency', 'Efficiency', percent],
  ['TRACKS.fake_rate', 'Fake rate', percent],
  ['TRACKS.by_labels.fake_rate', 'Fake rate by truth labels', percent],
  ['TRACKS.clone_rate', 'Clone rate', percent],
  ['TRACKS.q_over_pt_half_width', 'q/pT resolution', percent],
  ['dedx.resolution', 'dE/dx resolution of pions', percent],
  ['tracks.pulls.y.rms', 'Pull of y, rms of all tracks', plain],
  ['tracks.chi2.spread_ratio', 'χ² spread over the expected', plain],
  ['loopers.efficiency', 'Loopers found', percent],
  ['loopers.joined', 'Loopers joined', percent],
  ['loopers.wrong_join_rate', 'Legs wrongly joined', percent],
  ['secondaries.from_20_to_50_mev.efficiency', 'Secondaries found, 20 to 50 MeV/c', percent],
  ['compression.removable_drop_rate', 'Removable clusters dropped', percent],
  ['compression.wanted_drop_rate', 'Wanted clusters dropped', percent],
  [
    'clusters.overlapping.pad_half_width', 'Resolution in overlaps',
    (value) => `${plain(value)} pads`
  ],
];
const FIGURE_GROUPS = [
  'tracks', 'dedx', 'loopers', 'secondaries', 'compression', 'sector_tracks', 'clusters',
  'particles'
];

function flatten(value, name) {
  if (value === undefined) return [];
  if (value === null || typeof value !== 'object') return [[name, value]];
  return Object.entries(value).flatMap(([key, inner]) => flatten(inner, `${name}.${key}`));
}

const figures =
    runs.map((run) => new Map(FIGURE_GROUPS.flatMap((group) => flatten(run[group], group))));
const groups = Object.keys(GROUPS).filter((group) => runs.some((run) => run.plots[group]));

function figureText(side, name, format) {
  const value = figures[side].get(name);
  return typeof value === 'number' ? format(value) : 'none';
}

function sideSwatch(side) {
  return runs.length > 1 ? swatch(SIDE_COLOURS[side]) : null;
}

function headline([pattern, title, format]) {
  const name = pattern.replace('TRACKS', groups[0]);
  if (!figures.some((side) => side.has(name))) return null;
  const valueOf = (_, side) => {
    const ends = ['low', 'high'].map((end) => figureText(side, `${name}_${end}`, format));
    const interval = ends.includes('none') ? '' : ` ${ends[0].replace(' %', '')} to ${ends[1]}`;
    return html(
        'div', {}, sideSwatch(side), html('b', {}, figureText(side, name, format)),
        html('span', {class: 'note'}, interval));
  };
  return html('div', {class: 'card'}, title, runs.map(valueOf), html('code', {}, name));
}

function pullsTable() {
  const columns = {mean: plain, width: plain, rms: plain, outside: percent, beyond_5: numberText};
  const rowOf = (parameter, side) => {
    const prefix = `tracks.pulls.${parameter}.`;
    if (!figures[side].has(`${prefix}rms`)) return [];
    const cells =
        Object.entries(columns).map(([key, format]) => figureText(side, prefix + key, format));
    return [[[sideSwatch(side), PARAMETERS[parameter]], ...cells]];
  };
  const rows = ['y', 'z', 'sin_phi', 'dz_ds', 'q_over_pt'].flatMap(
      (parameter) => runs.flatMap((_, side) => rowOf(parameter, side)));
  if (rows.length === 0) return null;
  return html(
      'div', {class: 'pulls'}, html('h4', {}, 'The pulls in numbers'),
      table(['', 'mean', 'width', 'rms', 'not in core', 'beyond ±5'], rows));
}

function topicSection(group, topic, names) {
  const [title, , isLeading] = topic;
  const own = names.filter((name) => TOPICS.find((each) => each[1].test(name)) === topic);
  if (own.length === 0) return null;
  const plots = html('div', {class: 'plots'});
  const draw = () => plots.hasChildNodes() ||
      fill(plots, {},
           [own.map((name) => figuresOf(group, name)), own.includes('pull/y') && pullsTable()]);
  const open = Boolean(isLeading) && group === groups[0];
  if (open) draw();
  return html('details', {open: open && '', toggle: draw}, html('summary', {}, title), plots);
}

function groupSection(group) {
  const names = [...new Set(runs.flatMap((run) => Object.keys(run.plots[group] ?? {})))];
  return html(
      'section', {id: group, class: 'topics'}, html('h2', {}, GROUPS[group]),
      TOPICS.map((topic) => topicSection(group, topic, names)));
}

function allFigures() {
  const names = [...new Set(figures.flatMap((side) => [...side.keys()]))];
  const tableOf = (group) => {
    const own = names.filter((name) => name.startsWith(`${group}.`));
    if (own.length === 0) return null;
    const rows = own.map((name) => [name, ...figures.map((side) => numberText(side.get(name), 4))]);
    const header = ['figure', ...runs.map((_, i) => [sideSwatch(i), i ? 'overlay' : 'this run'])];
    return html('details', {}, html('summary', {}, group), table(header, rows));
  };
  return html(
      'section', {id: 'figures', class: 'topics'},
      html('h2', {}, 'All figures, by their names for --require'), FIGURE_GROUPS.map(tableOf));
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

function runLine(run, side) {
  const {findable, generated} = run.particles ?? {};
  const particles = `: ${numberText(findable)} findable particles of ${numberText(generated)}, ` +
      `with tracks matched to them by ${run.matching === 'labels' ? 'truth labels' : 'position'}`;
  return html(
      'p', {}, swatch(SIDE_COLOURS[side]), String(run.input), run.particles ? particles : '');
}

function remarksOf(run, side) {
  return [run.remarks ?? []].flat().map(
      (remark) => html('p', {class: 'remark'}, sideSwatch(side), String(remark)));
}

show(
    heading(`QA of ${data.report.input}`), runs.map(runLine),
    html('div', {id: 'headlines'}, HEADLINES.map(headline)), runs.map(remarksOf),
    data.report.requirements ? requirementsSection(data.report.requirements) : null,
    html(
        'p', {class: 'note'},
        'Ranges and bars are 68.3 % intervals. A triangle stands for a point beyond its plot. ',
        'Point at a marker for its numbers.'),
    groups.map(groupSection), allFigures());
