// The page of `driftlock bench history`.

function unitOf(series) {
  return series.kind === 'seconds' ? [1e3, 'ms'] : [1, 'count'];
}

function shortCommit(commit) {
  return commit.replace(/^(.{12}).*?(\+?)$/, '$1$2');
}

/** A series' points, and the levels between its changes. */
function seriesPlot(track, series) {
  const [scale, unit] = unitOf(series);
  const points = series.points.map(([commit, value, low = value, high = value]) => ({
                                     from: commit + 0.5,
                                     to: commit + 1.5,
                                     y: scale * value,
                                     low: scale * low,
                                     high: scale * high,
                                     text: `${track.commits[commit]}: ${numberText(scale * value)}`
                                   }));
  const {changes} = series;
  const starts = [points[0].from, ...changes.map((c) => track.commits.indexOf(c.commit) + 0.5)];
  const levels = changes.length ? [changes[0].before, ...changes.map((c) => c.after)] : [];
  const steps = levels.map((level, i) => {
    const y = scale * level;
    return {from: starts[i], to: starts[i + 1] ?? points.at(-1).to, y, low: y, high: y};
  });
  return html(
      'div', {}, html('h3', {}, series.name),
      plot(
          [{points}, {points: steps, steps: true}],
          {xLabel: 'commit', yLabel: unit, notes: [series.device], xText: (x) => track.commits[x - 1]?.slice(0, 7) ?? ''}));
}

function changesTable(track) {
  const changes = track.series.flatMap((series) => series.changes.map((c) => ({series, ...c})));
  if (changes.length === 0) return html('p', {}, 'No change was found.');
  changes.sort((a, b) => track.commits.indexOf(b.commit) - track.commits.indexOf(a.commit));
  return table(
      ['from commit', 'series', 'before', 'after', 'change'],
      changes.map(({series, commit, before, after}) => {
        const [scale, unit] = unitOf(series);
        const text = (value) => numberText(scale * value) + (scale === 1 ? '' : ` ${unit}`);
        const change = before > 0 ? `${numberText(100 * (after / before - 1), 3)} %` : 'from 0';
        return [
          shortCommit(commit), series.name, text(before),
          text(after), html('td', {class: after > before ? 'bad' : 'good'}, change)
        ];
      }));
}

/** Plots are drawn when their group is opened: there may be thousands. */
function plotGroup(track, title, list, open) {
  if (list.length === 0) return null;
  const plots = html('div', {class: 'plots'});
  const draw = () =>
      plots.hasChildNodes() || plots.append(...list.map((series) => seriesPlot(track, series)));
  if (open) draw();
  return html(
      'details', {open: open && '', toggle: draw}, html('summary', {}, `${title} (${list.length})`),
      plots);
}

function trackSection(track) {
  const latestChange = (series) => track.commits.indexOf(series.changes.at(-1).commit);
  const changed = track.series.filter((series) => series.changes.length > 0)
                      .sort((a, b) => latestChange(b) - latestChange(a));
  const steady = track.series.filter((series) => series.changes.length === 0);
  const times = steady.filter((series) => series.kind === 'seconds');
  const constant = steady.filter((series) => series.kind === 'exact');
  return html(
      'section', {}, html('h2', {}, track.hardware), html('p', {}, track.workload),
      changesTable(track), track.notes.map((note) => html('p', {class: 'note'}, note)),
      plotGroup(track, 'What changed, the latest first', changed, changed.length <= 100),
      plotGroup(track, 'Times that did not', times, changed.length === 0),
      constant.length > 0 &&
          html(
              'details', {}, html('summary', {}, `Exact figures that did not (${constant.length})`),
              table(
                  ['figure', 'value'],
                  constant.map((series) => [series.name, numberText(series.points[0][1], 7)]))));
}

show(
    heading(`Performance history of ${data.report.folder}`),
    html(
        'p', {class: 'note'},
        'Bars span the rounds of a commit, and lines the levels between changes. ',
        'Point at a marker for its commit.'),
    data.report.tracks.map(trackSection));
