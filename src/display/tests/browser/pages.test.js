// The pages in a real browser. It needs `driftlock` on the path, in a build with the tests.
'use strict';

const assert = require('node:assert/strict');
const {spawnSync} = require('node:child_process');
const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');
const {test} = require('node:test');
const {Browser} = require('./browser.js');

const skip = spawnSync('chromium', ['--version']).status !== 0 && 'chromium is not installed';
const EXAMPLES = '"$(dirname "$(command -v driftlock)")"/../lib/driftlock/examples';
/** A file name that would run, or hide the rest of the page, if it were taken for markup. */
const ODD_NAME = '<!--<script><img src=x onerror=alert(1)>&amp;.h5';

/** A test with a browser, and a folder that holds frame.h5 and tracks.h5. */
function pageTest(name, body) {
  test(name, {skip, timeout: 300000}, async () => {
    const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'driftlock-pages-'));
    const browser = new Browser('chromium', path.join(folder, 'profile'));
    const run = (command, status = 0) => {
      const result = spawnSync('sh', ['-ec', command], {cwd: folder, encoding: 'utf8'});
      assert.equal(result.status, status, `${command}\n${result.stdout}${result.stderr}`);
      return result.stdout;
    };
    const open = async (command, status) => {
      run(command, status);
      await browser.open(path.join(folder, 'page.html'));
    };
    try {
      run('driftlock simulate --tracks 40 -o frame.h5; driftlock reco frame.h5 -o tracks.h5');
      await body({browser, run, open});
      assert.deepEqual(browser.errors, []);
      assert.deepEqual(
          browser.requests.filter((url) => !/^data:|^file:.*\/page\.html$/.test(url)), []);
    } finally {
      await browser.close();
      fs.rmSync(folder, {recursive: true, force: true, maxRetries: 5});
    }
  });
}

const picture = (selector) => `document.querySelector('${selector}').toDataURL()`;
const text = (selector) => `document.querySelector('${selector}').textContent`;
const count = (selector) => `document.querySelectorAll('${selector}').length`;

pageTest('each layer and each gesture changes the 3D view', async ({browser, open}) => {
  await open('driftlock display frame.h5 -o page.html');
  const pictures = new Set([await browser.value(picture('.space-view'))]);
  const expectNew = async (what) => {
    const before = pictures.size;
    assert.equal(pictures.add(await browser.value(picture('.space-view'))).size, before + 1, what);
  };
  for (const layer
           of ['tracks', 'clusters', 'digits', 'truth', 'tracklets', 'sector-tracks',
               'oneSector']) {
    await browser.click(await browser.placeIn(`#${layer}`));
    await expectNew(layer);
  }
  const middle = await browser.placeIn('.space-view');
  await browser.drag(middle, 80, 30);
  await expectNew('rotation');
  await browser.wheel(middle, -100);
  await expectNew('zoom');
});

pageTest('particles lie in the direction that they were sent in', async ({browser, run, open}) => {
  await open('driftlock display tracks.h5 --layers truth -o page.html');
  const [header, ...particles] = run('driftlock export tracks.h5 --table truth -o -')
                                     .trim()
                                     .split('\n')
                                     .map((line) => line.split(','));
  const firstPoints = await browser.value(`visibleLayers().flatMap(({start, id, xyz}) =>
      [...start].map((i, k) => [id[k], ...xyz.slice(3 * i, 3 * i + 3)]))`);
  let checked = 0;
  for (const [id, x, y, z] of firstPoints) {
    const [pt, phi, eta, vertex] =
        ['pt', 'phi', 'eta', 'vertex_z'].map((name) => +particles[id][header.indexOf(name)]);
    if (pt < 0.7) continue;  // Stiff ones bend by about 0.1 rad on their way to the first row.
    assert.ok(Math.cos(Math.atan2(y, x) - phi) > Math.cos(0.12), `azimuth of particle ${id}`);
    assert.ok(Math.abs(vertex + Math.hypot(x, y) * Math.sinh(eta) - z) < 1, `z of particle ${id}`);
    ++checked;
  }
  assert.ok(checked >= 5);
});

pageTest('a click opens the row of a cluster, which then zooms and reads out', async ({
                                                                                 browser,
                                                                                 run,
                                                                                 open
                                                                               }) => {
  await open('driftlock display tracks.h5 --layers clusters -o page.html');
  const place = await browser.value(`(() => {
    let place;
    spaceView.project(visibleLayers()[0].xyz, (i, x, y) => { if (i === 1000) place = [x, y]; });
    return place;
  })()`);
  await browser.click(await browser.placeIn('.space-view', ...place));
  const id = +(await browser.value(text('.readout'))).match(/^cluster (\d+)$/)[1];
  const [sector, row, time, pad] = run('driftlock export tracks.h5 --table clusters -o -')
                                       .split('\n')[id + 1]
                                       .split(',')
                                       .map(Number);
  assert.deepEqual(await browser.value('[+inputs.sector.value, +inputs.row.value]'), [sector, row]);

  const spot = await browser.placeIn(
      '.row-view',
      ...await browser.value(
          `[rowView.scales.toX(${pad / 64}), rowView.scales.toY(${time / 64})]`));
  const before = await browser.value(picture('.row-view'));
  await browser.wheel(spot, -100);
  assert.notEqual(await browser.value(picture('.row-view')), before);
  await browser.mouse('mouseMoved', spot);
  assert.ok((await browser.value(text('.readout')))
                .startsWith(`cluster ${id}: pad ${+ (pad / 64).toFixed(2)},`));
});

pageTest('the display says what it lacks, even if that is everything', async ({browser, open}) => {
  await open('driftlock display frame.h5 --limit 1 --time 100-400 -o page.html');
  assert.match(
      await browser.value(text('.layers')), /digits.*of [\d,]+;.*not selected.*over --limit/);
  assert.match(await browser.value(text('h1')), /time bins 100-400/);
});

pageTest('QA draws every plot of both runs', async ({browser, run, open}) => {
  run('driftlock qa tracks.h5 --json first.json');
  await open(
      'driftlock qa tracks.h5 --overlay first.json --require "tracks.found>=41" --html page.html',
      1);
  await browser.value(
      'document.querySelectorAll("details").forEach((each) => { each.open = true; })');
  const plots = await browser.value(`Object.values(data.report.plots).flatMap(Object.values)
      .filter((each) => each.counts || each.bin.length > 0).length`);
  assert.ok(plots > 100);
  for (const side of ['.side-0', '.side-1'])
    assert.equal(await browser.value(count(`figure ${side}`)), plots);
  assert.equal(
      await browser.value(
          '/NaN|undefined|Infinity/.test([...document.querySelectorAll("section")].map((each) => each.innerHTML).join())'),
      false);
  assert.equal(await browser.value(text('#requirements .bad')), 'missed');
});

pageTest(
    'QA opens with its headlines, on a short page of titled plots', async ({browser, open}) => {
      await open('driftlock qa tracks.h5 --html page.html');
      const efficiency = await browser.value('data.report.tracks.efficiency');
      assert.match(
          await browser.value(text('.card')),
          new RegExp(`^Efficiency${(100 * efficiency).toFixed(2)} %.*tracks.efficiency$`));
      assert.ok(await browser.value('document.documentElement.scrollHeight') < 2500);
      assert.equal(await browser.value(count('figure h4')), await browser.value(count('figure')));
      assert.equal(await browser.value(text('[data-name="tracks/pull/y"] h4')), 'Pull of y');
      assert.equal(await browser.value(count('[data-name="tracks/pull/y"] .guide')), 1);
    });

pageTest(
    'an outlier does not flatten its plot, and an old report is drawn',
    async ({browser, run, open}) => {
      const old = JSON.parse(run('driftlock qa tracks.h5 --json old.json >log; cat old.json'));
      const name = 'residual/q_over_pt/pt/width';
      const curve = old.plots.tracks[name];
      curve.value[0] = curve.low[0] = curve.high[0] = 1000;
      const report =
          {command: 'qa', report_version: 1, input: 'old', plots: {tracks: {[name]: curve}}};
      await open(`echo '${JSON.stringify(report)}' >old.json
              driftlock qa tracks.h5 --overlay old.json --html page.html`);
      const figure = `[data-name="tracks/${name}"]`;
      assert.ok(await browser.value(count(`${figure} .side-1 .beyond`)) >= 1);
      const heights =
          await browser.value(`[...document.querySelectorAll('${figure} .side-0 circle')]
      .map((point) => point.cy.baseVal.value)`);
      assert.ok(Math.max(...heights) - Math.min(...heights) > 50);
    });

pageTest('the 3D view frames the chosen sectors', async ({browser, open}) => {
  await open('driftlock display tracks.h5 --sectors 4-5 --layers tracks -o page.html');
  const [xs, ys] = await browser.value(`(() => {
    const [{width, height}, xs, ys] = [spaceView.canvas, [], []];
    spaceView.project(sectorsOutline([4, 5]).xyz, (i, x, y) => { xs.push(x / width); ys.push(y / height); });
    return [xs, ys];
  })()`);
  const spans = [xs, ys].map((shares) => {
    assert.ok(Math.abs(Math.min(...shares) + Math.max(...shares) - 1) < 0.01);
    return Math.max(...shares) - Math.min(...shares);
  });
  assert.ok(Math.max(...spans) > 0.9 && Math.max(...spans) < 1);
});

pageTest('a failed verify opens with the race and its source', async ({browser, open}) => {
  await open(
      `driftlock verify --only no-field --shrink 0 --backend ${
          EXAMPLES}/emu-no-barrier.so --html page.html`,
      1);
  assert.equal(await browser.value(text('h2')), 'Hazards');
  assert.match(await browser.value(text('pre.hazard')), /race: .* no __syncthreads between/);
  assert.match(await browser.value(text('pre.source .bad')), /^ *[0-9]+ .*\[/);
  assert.deepEqual(browser.errors, []);
});

pageTest('verify marks the first difference on both sides', async ({browser, open}) => {
  for (const example of ['emu-wrong-tie', 'emu-fast-math']) {
    await open(
        `driftlock verify --tracks 60 --unchecked --shrink 0 --backend ${EXAMPLES}/${
            example}.so --html page.html`,
        1);
    const first = await browser.value(
        'report.runs[0].isolated.flatMap((stage) => stage.tables).find((each) => each.first).first');
    assert.deepEqual(
        await browser.value(
            '[...document.querySelector(".finding").querySelectorAll(".named.differs")].map((cell) => cell.textContent)'),
        [first.a, first.b]);
    assert.deepEqual(
        await browser.value('rowViews[0].layers.map((layer) => layer.name)'),
        ['digit', 'reference cluster', 'back end cluster']);
    assert.match(await browser.value(text('#verdict')), /^FAILED/);
    assert.deepEqual(browser.errors, []);
  }
});

pageTest('a history draws its series, and marks the change', async ({browser, run, open}) => {
  for (let commit = 0; commit < 8; ++commit) {
    const benchmarks = [{name: '<img src=x>', real_time: commit < 5 ? 10 : 12, time_unit: 'ms'}];
    run(`echo '${JSON.stringify({benchmarks})}' >result.json
         driftlock bench history perf --add result.json --commit c${commit}`);
  }
  await open('driftlock bench history perf --html page.html');
  assert.equal(await browser.value(count('figure')), 1);
  assert.equal(await browser.value(text('td.bad')), '20 %');
  assert.match(await browser.value(text('table')), /c5<img src=x>/);
  assert.equal(await browser.value(count('img')), 0);
});

pageTest('a file name stays text on every page', async ({browser, run, open}) => {
  run(`cp tracks.h5 '${ODD_NAME}'`);
  for (const command
           of ['display -o page.html', 'qa --html page.html',
               'verify --backend cpu --html page.html']) {
    await open(`driftlock ${command} '${ODD_NAME}'`);
    assert.ok((await browser.value(text('h1'))).endsWith(ODD_NAME), command);
    assert.equal(await browser.value(count('img')), 0);
    assert.deepEqual(browser.errors, []);
  }
});
