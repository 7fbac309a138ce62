// Keeps a clip's time, and unpacks a frame only when it is wanted.

const KEPT_FRAMES = 8;

class Player {
  scan = 0;
  index = 0;
  isPlaying = false;
  #speed = 1;
  #unpacked = new Map();
  #clock = null; // a moment, and the clip's time at it
  #isBusy = false;

  /** `onFrame(frame, scan, index)` shows a frame. */
  constructor(scans, onFrame) {
    Object.assign(this, { scans, onFrame });
  }

  get times() {
    return this.scans[this.scan].times;
  }

  get count() {
    return this.times.length - 1;
  }

  open(scan) {
    this.scan = scan;
    this.isPlaying &&= this.count > 1;
    this.seek(0);
  }

  seek(index) {
    this.index = (index + this.count) % this.count;
    this.#clock = { moment: performance.now(), time: this.times[this.index] };
    this.#run();
  }

  step(frames) {
    this.isPlaying = false;
    this.seek(this.index + frames);
  }

  toggle() {
    this.isPlaying = !this.isPlaying && this.count > 1;
    this.seek(this.index);
  }

  setSpeed(speed) {
    this.#speed = speed;
    this.seek(this.index);
  }

  /** Shows the wanted frame until there is no newer wish. A slow computer drops frames, and keeps time. */
  async #run() {
    if (this.#isBusy) return;
    this.#isBusy = true;
    try {
      let shown;
      while (this.isPlaying || shown !== this.#wanted) {
        if (shown !== this.#wanted) {
          const { scan, index } = this;
          shown = this.#wanted;
          this.onFrame(await this.#frame(scan, index), scan, index);
          // Unpacking ahead is wasted once frames are being dropped.
          if (this.isPlaying && this.#due() === index) this.#frame(scan, (index + 1) % this.count);
        }
        if (this.isPlaying) await new Promise(requestAnimationFrame);
        if (this.isPlaying) this.index = this.#due();
      }
    } finally {
      this.#isBusy = false;
    }
  }

  get #wanted() {
    return `${this.scan} ${this.index} ${this.isPlaying}`;
  }

  #due() {
    const { moment, time } = this.#clock;
    const now = (time + (this.#speed * (performance.now() - moment)) / 1000) % this.times.at(-1);
    return this.times.findLastIndex((begins) => begins <= now);
  }

  #frame(scan, index) {
    const id = `frame-${scan}-${index}`;
    if (!this.#unpacked.has(id)) this.#unpacked.set(id, packedFrame(id).then(unpackFrame));
    if (this.#unpacked.size > KEPT_FRAMES) this.#unpacked.delete([...this.#unpacked.keys()].find((key) => key !== id));
    return this.#unpacked.get(id);
  }
}

/** It waits until the browser has read that far into the file. */
async function packedFrame(id) {
  while (document.readyState === "loading" && !document.getElementById(id)?.nextSibling) {
    await new Promise((resume) => setTimeout(resume, 20));
  }
  return JSON.parse(document.getElementById(id).content.textContent);
}
