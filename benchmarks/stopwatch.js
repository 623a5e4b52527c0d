// Timing from inside the page: from the person's input to the frame that shows its effect.
window.stopwatch = {
  lastInput: 0,

  onChange(listener) {
    const observer = new MutationObserver(listener);
    observer.observe(document, { childList: true, characterData: true, attributes: true, subtree: true });
    return () => observer.disconnect();
  },

  // A task queued from an animation frame runs once that frame has been painted.
  painted: () => new Promise((done) => requestAnimationFrame(() => scheduler.postTask(done))),

  newText: (records) =>
    records.flatMap((r) => (r.type === "characterData" ? [r.target] : [...r.addedNodes])).map((n) => n.textContent),

  async until({ selector, text }) {
    await new Promise((done, fail) => {
      setTimeout(() => fail(new Error(`Never saw ${text ?? selector}`)), 60000);
      const stop = this.onChange((records) => {
        const there = text
          ? this.newText(records).some((each) => each.includes(text))
          : document.querySelector(selector)?.checkVisibility();
        if (there) done(stop());
      });
    });
    await this.painted();
    return { sinceInput: performance.now() - this.lastInput, clock: Date.now() };
  },

  // For a stream of w0, w1, w2…: the clock and the highest number shown, at each frame.
  follow() {
    const frames = [];
    this.onChange(async (records) => {
      const numbers = this.newText(records).map((text) => +text.match(/w(\d+)\s*$/)?.[1] || 0);
      await this.painted();
      frames.push([Date.now(), Math.max(0, ...numbers)]);
    });
    return frames;
  },
};
for (const type of ["keydown", "pointerup"])
  addEventListener(type, (event) => (stopwatch.lastInput = event.timeStamp), true);
