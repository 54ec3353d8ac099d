// Drives a headless Chromium through its debugging pipe. It reaches no network.
'use strict';

const {spawn} = require('node:child_process');
const {once} = require('node:events');
const {writeFileSync} = require('node:fs');
const {pathToFileURL} = require('node:url');

class Browser {
  constructor(program, profile) {
    const flags = [
      '--headless', '--remote-debugging-pipe', `--user-data-dir=${profile}`, '--disable-gpu',
      '--disable-background-networking', '--disable-component-update', '--disable-dev-shm-usage',
      '--no-proxy-server', '--host-resolver-rules=MAP * ~NOTFOUND'
    ];
    if (process.getuid() === 0) flags.push('--no-sandbox');  // Chromium has none for root.
    this.child = spawn(program, flags, {stdio: ['ignore', 'ignore', 'ignore', 'pipe', 'pipe']});
    this.calls = [];
    /** Since the page was opened: what went wrong in it, and what it fetched. */
    this.errors = [];
    this.requests = [];
    let pending = '';
    this.child.stdio[4].setEncoding('utf8').on('data', (chunk) => {
      const messages = (pending + chunk).split('\0');
      pending = messages.pop();
      for (const message of messages) this.receive(JSON.parse(message));
    });
    this.child.on(
        'exit', () => this.calls.forEach((call) => call.reject(new Error('the browser ended'))));
  }

  receive({id, result, error, method, params}) {
    if (id !== undefined) {
      if (error)
        this.calls[id].reject(new Error(error.message));
      else
        this.calls[id].resolve(result);
    }
    if (method === 'Page.loadEventFired') this.loaded?.();
    if (method === 'Network.requestWillBeSent') this.requests.push(params.request.url);
    if (method === 'Log.entryAdded' && params.entry.level === 'error')
      this.errors.push(params.entry.text);
    if (method === 'Runtime.exceptionThrown')
      this.errors.push(params.exceptionDetails.exception.description);
  }

  send(method, params = {}) {
    return new Promise((resolve, reject) => {
      const id = this.calls.push({resolve, reject}) - 1;
      this.child.stdio[3].write(
          `${JSON.stringify({id, method, params, sessionId: this.session})}\0`);
    });
  }

  async open(path, width = 1400, height = 860) {
    if (!this.session) {
      const {targetId} = await this.send('Target.createTarget', {url: 'about:blank'});
      this.session =
          (await this.send('Target.attachToTarget', {targetId, flatten: true})).sessionId;
      for (const domain of ['Page', 'Runtime', 'Log', 'Network'])
        await this.send(`${domain}.enable`);
    }
    await this.send(
        'Emulation.setDeviceMetricsOverride', {width, height, deviceScaleFactor: 1, mobile: false});
    this.errors = [];
    this.requests = [];
    const loaded = new Promise((resolve) => {
      this.loaded = resolve;
    });
    const {errorText} = await this.send('Page.navigate', {url: pathToFileURL(path).href});
    if (errorText) throw new Error(`${path}: ${errorText}`);
    await loaded;
  }

  /** The value of an expression in the page, once that has drawn itself. */
  async value(expression) {
    const drawn = 'new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))';
    const {result, exceptionDetails} = await this.send('Runtime.evaluate', {
      expression: `${drawn}.then(() => (${expression}))`,
      awaitPromise: true,
      returnByValue: true
    });
    if (exceptionDetails) throw new Error(exceptionDetails.exception.description);
    return result.value;
  }

  /** A place in the window, given from an element's corner, or else its middle. */
  async placeIn(selector, x, y) {
    const box =
        await this.value(`document.querySelector('${selector}').getBoundingClientRect().toJSON()`);
    return {x: box.x + (x ?? box.width / 2), y: box.y + (y ?? box.height / 2)};
  }

  mouse(type, details) { return this.send('Input.dispatchMouseEvent', {type, ...details}); }

  async drag({x, y}, dx, dy) {
    const left = {button: 'left', clickCount: 1};
    await this.mouse('mousePressed', {x, y, ...left});
    await this.mouse('mouseMoved', {x: x + dx, y: y + dy, ...left});
    await this.mouse('mouseReleased', {x: x + dx, y: y + dy, ...left});
  }

  click(place) { return this.drag(place, 0, 0); }

  wheel(place, deltaY) { return this.mouse('mouseWheel', {...place, deltaX: 0, deltaY}); }

  async screenshot(path) {
    await this.value('0');
    writeFileSync(path, (await this.send('Page.captureScreenshot')).data, 'base64');
  }

  async close() {
    const ended = once(this.child, 'exit');
    this.session = undefined;
    this.send('Browser.close').catch(() => {});
    await ended;
  }
}

module.exports = {Browser};
