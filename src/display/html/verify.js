// The page of `driftlock verify`, and of an error that has ended a command. Causes come first.

const {report} = data;
const MODES = ['isolated', 'chained'];
const SIDE_NAMES = ['reference', 'back end'];
const rowViews = [];

function verdictClass(verdict) {
  if (verdict === 'skipped') return 'note';
  return ['identical', 'within tolerance', 'within margins'].includes(verdict) ? 'good' : 'bad';
}

function stageTable(run) {
  const verdict = (stage) => html('td', {class: verdictClass(stage.verdict)}, stage.verdict);
  const extentOf = (each) => `${numberText(each.records)} ${each.table.replaceAll('_', ' ')}` +
      (each.differing ?
           ` (${numberText(each.differing)} ${'allowed_share' in each ? 'unmatched' : 'differ'})` :
           '');
  return table(
      ['stage', ...MODES, 'records compared'],
      run.isolated.map((stage, i) => [stage, run.chained[i]])
          .filter((modes) => modes.some((each) => each.note !== 'the back end does not have this stage'))
          .map(([stage, chained]) =>
                   [stage.stage, verdict(stage), verdict(chained),
                    stage.note ?? stage.tables.map(extentOf).join(', ')]));
}

/** A long list is cut to what surrounds its first difference from `other`. */
function shortened(text, other = '') {
  const [items, others] = [text.split(' '), other.split(' ')];
  if (items.length <= 6) return text;
  const parting = text === other ? 0 : items.findIndex((item, i) => item !== others[i]);
  const first = Math.max((parting < 0 ? items.length : parting) - 2, 0);
  return (first > 0 ? '… ' : '') + items.slice(first, first + 6).join(' ') +
      (first + 6 < items.length ? ' …' : '');
}

function recordTable(near, first) {
  const sides = [near.a.records, near.b.records];
  const named = first.field.replace(/\[\d+\]$/, '');
  const rows = [];
  for (let i = 0; i < Math.max(...sides.map((records) => records.length)); ++i) {
    const isFirst = near.first_record + i === first.record;
    sides.forEach((records, side) => {
      const cells = near.fields.map((field, f) => {
        const [text, other] = [records[i]?.[f], sides[1 - side][i]?.[f]];
        const classes = [text !== other && 'differs', isFirst && field === named && 'named'];
        return html(
            'td', {class: classes.filter(Boolean).join(' '), title: text ?? false},
            text === undefined ? 'absent' : shortened(text, other));
      });
      rows.push(html(
          'tr', {class: `side-${'ab'[side]}${isFirst ? ' first' : ''}`},
          html('td', {}, side ? '' : String(near.first_record + i)),
          html('td', {}, swatch(SIDE_COLOURS[side]), SIDE_NAMES[side]), cells));
    });
  }
  return html(
      'div', {class: 'records'}, fill(table(['record', 'side', ...near.fields], []), {}, rows));
}

function placeText(spot) {
  return `sector ${spot.global_row / ROWS | 0}, row ${spot.global_row % ROWS}`;
}

function rowPanel({centre, digits, a, b}) {
  const points = (spots) =>
      spots.map((spot) => ({pad: spot.pad, time: spot.time_bin, charge: spot.charge_adc}));
  const inRow = (spots) => spots.filter((spot) => spot.global_row === centre.global_row);
  const layerOf = (name, marker, colour, spots) => ({name, marker, colour, points: points(spots)});
  const layers = [
    layerOf('digit', 'cell', '#587094', digits),
    layerOf('reference cluster', 'plus', '#3d9bff', a.clusters),
    layerOf('back end cluster', 'circle', '#ff8c26', b.clusters),
    layerOf('on the reference\'s track', 'square', '#3d9bff', inRow(a.track)),
    layerOf('on the back end\'s track', 'diamond', '#ff8c26', inRow(b.track)),
  ].filter((layer) => layer.points.length > 0);
  const view = new RowView();
  rowViews.push(view);
  view.set(
      layers,
      {pad: [centre.pad - 8, centre.pad + 8], time: [centre.time_bin - 5, centre.time_bin + 5]});
  return html(
      'div', {}, html('h3', {}, `In ${placeText(centre)}, within 40 time bins`),
      html(
          'div', {class: 'controls'},
          layers.map(
              (layer) => html(
                  'span', {},
                  html('b', {style: `color:${layer.colour}`}, MARKER_SIGNS[layer.marker]),
                  ` ${layer.name}`))),
      view.node);
}

function trackPanel({a, b}) {
  if (a.track.length + b.track.length === 0) return null;
  const pointOf = (spot) => {
    const [row, y] = [spot.global_row % ROWS, spot.pad];
    const text = `${placeText(spot)}, pad ${y}, time ${spot.time_bin}`;
    return {from: row - 0.5, to: row + 0.5, y, low: y, high: y, text};
  };
  const series = [a, b].map(({track}) => ({points: track.map(pointOf)}));
  return html(
      'div', {}, html('h3', {}, `The track's clusters: ${a.track.length} and ${b.track.length}`),
      plot(series, {
        xLabel: 'row',
        yLabel: 'pad',
        notes: ['Dots are the reference, and rings the back end']
      }));
}

function finding(stage, mode, near, open) {
  const title = `${stage.stage}, ${mode}`;
  const failed = stage.tables.find((each) => !each.passed);
  if (!failed) return html('pre', {class: 'bad'}, `${title}: ${stage.note ?? stage.text}`);
  const {first} = failed;
  const distance = first.ulps === null || !first.is_real ?
      '' :
      ` (${numberText(first.ulps)} ulp${first.ulps === 1 ? '' : 's'} away)`;
  const paired = 'allowed_share' in failed;
  return html(
      'details', {class: 'finding', open: open && ''},
      html(
          'summary', {},
          `${title}: ${failed.table} record ${first.record}${
              first.address && ` (${first.address})`}, field ${first.field}`),
      html(
          'p', {}, `The reference has ${first.a}, and the back end ${first.b}${distance}. `,
          `${numberText(failed.differing)} of ${numberText(failed.records)} records `,
          paired ?
              'have no partner within the tolerance. The table sets records side by side by position, not by partner.' :
              'differ.'),
      html('pre', {}, stage.text), near && recordTable(near, first),
      near?.centre ? html('div', {class: 'views near'}, rowPanel(near), trackPanel(near)) : null);
}

/** A disagreement that comes back in later runs is shown in full only once. */
function disagreements(run, index, seen) {
  const findings = [];
  for (const mode of MODES) {
    run[mode].forEach((stage, i) => {
      const key = `${run.backend} ${stage.stage}`;
      if (!stage.text || seen.has(key)) return;
      findings.push(finding(stage, mode, data.neighbourhoods[index][mode][i], seen.size === 0));
      seen.add(key);
    });
  }
  return findings.length > 0 &&
      html('section', {}, html('h2', {}, runTitle(run)), findings, html('pre', {}, run.replay));
}

function runTitle(run) {
  const place = run.frame ? `, frame ${run.frame}` : run.wedge ? `, ${run.wedge}` : '';
  return `${run.backend} (${run.device})${place}`;
}

function runDetails(run) {
  const verdict = run.hazards ? `${run.verdict}, with hazards` : run.verdict;
  return html(
      'details', {open: report.runs.length === 1 && ''},
      html('summary', {}, `${runTitle(run)}: `, html('span', {class: verdictClass(verdict)}, verdict)),
      html('p', {class: 'note'}, `Ran ${run.modules.join(' and ')}`), stageTable(run),
      html('p', {class: run.hazards ? 'bad' : 'note'}, `Hazards: ${run.hazards ?? 'not checked'}`),
      html('pre', {}, run.replay));
}

function figureTable(figures) {
  return [
    html('h2', {}, 'The contract'),
    table(
        ['back end', 'stage', 'figure'],
        figures.map(({backend, stage, passed, text}) => [backend, stage, html('td', {class: passed ? 'good' : 'bad'}, text)]))
  ];
}

function sourceExcerpt({file, line, lines}) {
  const row = ([number, text]) =>
      html('span', {class: number === line && 'bad'}, `${String(number).padStart(5)}  ${text}\n`);
  return lines.length > 0 && html('pre', {class: 'source'}, `${file}\n`, lines.map(row));
}

function hazardSection({text, sources}, i) {
  return [
    report.findings[i].suppressed && html('p', {class: 'note'}, 'Suppressed:'),
    html('pre', {class: 'hazard'}, text), sources.map(sourceExcerpt)
  ];
}

function list(title, items) {
  return items.length > 0 && [html('h2', {}, title), items.map((item) => html('p', {}, item))];
}

const {hazards = []} = data;
const {runs = [], shrunk} = report;
const seen = new Set();
show(
    heading(report.input ? `Verification of ${report.input}` : `driftlock ${report.command}`),
    html('p', {id: 'verdict', class: report.status === 0 ? 'good' : 'bad'}, report.summary),
    hazards.length > 0 && [html('h2', {}, 'Hazards'), hazards.map(hazardSection)],
    runs.map((run, index) => disagreements(run, index, seen)),
    report.figures ? figureTable(report.figures) : null,
    shrunk ?
        [
          html('h2', {}, 'Shrunk input'),
          html('p', {}, `From ${numberText(shrunk.from)} to ${numberText(shrunk.to)} ${shrunk.unit}: ${shrunk.fixture}`),
          html('pre', {}, shrunk.replay)
        ] :
        null,
    list('Not checked', report.not_checked), list('Left out', report.left_out),
    runs.length > 0 && [html('h2', {}, 'All runs'), runs.map(runDetails)]);
