// Runs only the newest of many requests.

// A request that is younger than this may finish, so that pictures come while a slider moves.
const PATIENCE_MS = 300;

export class Latest {
  // `work` takes an AbortSignal, and reads what is wanted as it starts.
  constructor(work) {
    Object.assign(this, { work, running: null, isWanted: false, timer: 0 });
  }

  request() {
    this.isWanted = true;
    clearTimeout(this.timer);
    const wait = this.running ? this.running.since + PATIENCE_MS - performance.now() : 0;
    this.timer = setTimeout(() => this.start(), wait);
  }

  // For when what is running must not be shown.
  abort() {
    if (this.running) this.running.controller.abort();
    this.running = null;
  }

  async start() {
    clearTimeout(this.timer);
    this.abort();
    const own = { controller: new AbortController(), since: performance.now() };
    Object.assign(this, { running: own, isWanted: false });
    await this.work(own.controller.signal);
    if (this.running !== own) return;
    this.running = null;
    if (this.isWanted) this.start();
  }
}
