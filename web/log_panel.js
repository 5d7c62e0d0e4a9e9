// A job's live log. Search covers all that was read; only the last lines are in the page.

import { address, remember } from "./address.js";
import { download } from "./api.js";
import { h, place, show } from "./dom.js";
import { number, plural } from "./format.js";
import { keepFresh } from "./live.js";
import { LogReader } from "./log_reader.js";
import { renderLine } from "./terminal.js";
import { action, button, choices, menu, muted } from "./widgets.js";
/** @import { Line } from "./terminal.js" */
/** @import { Job } from "./types.js" */

const LINES_AT_ONCE = 1000;
/** While the reader is further up, a busy log must not grow the page without bound. */
const MOST_LINES_BEHIND = 5000;
const STREAMS = { "": "Output", stdout: "stdout", stderr: "stderr", setup: "Setup" };

/** What the address asks for; by default, the log that the job is writing. @param {Job} job */
function choiceFor(job) {
  const { stream, attempt, rank } = address().query;
  const isInSetup = job.state === "preparing" || job.failure?.kind === "setup";
  return {
    stream: stream === "output" ? "" : stream ?? (isInSetup ? "setup" : ""),
    attempt: Number(attempt ?? Math.max(job.attempt, 1)),
    rank: Number(rank ?? job.failure?.rank ?? 0),
  };
}

/** @param {number} first @param {number} count */
function numbers(first, count) {
  return Array.from({ length: count }, (_, i) => String(first + i));
}

/** The lines themselves. It stays at the end unless the reader has scrolled away. */
class Screen {
  #lines = h("div", { class: "lines" });
  #earlier = button("Show earlier lines", () => this.#showEarlier());
  element = h(
    "div",
    { class: "terminal log", tabindex: 0, role: "region", "aria-label": "Log" },
    [this.#earlier, this.#lines],
  );
  /** @type {Line[]} */
  #matches = [];
  /** @type {WeakMap<Line, Node>} */
  #drawn = new WeakMap();
  /** @type {RegExp | null} */
  #pattern = null;
  /** The number of the first line in the page; 0 when it is to be chosen afresh. */
  #first = 0;

  /** @param {string} search */
  reset(search) {
    this.#pattern = search ? new RegExp(search.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "gi") : null;
    this.#drawn = new WeakMap();
    this.#first = 0;
  }

  /** Gives the number of lines that match. @param {Line[]} lines */
  update(lines) {
    const pattern = this.#pattern, { scrollHeight, scrollTop, clientHeight } = this.element;
    const all = lines.at(-1)?.text ? lines : lines.slice(0, -1);
    this.#matches = pattern ? all.filter(({ text }) => text.search(pattern) >= 0) : all;
    this.element.hidden = this.#matches.length === 0;
    const isFollowing = !this.#first || scrollHeight - scrollTop - clientHeight < 30;
    if (isFollowing) this.#first = this.#matches.slice(-LINES_AT_ONCE)[0]?.number ?? 0;
    this.#draw(Math.max(this.#lines.childElementCount, MOST_LINES_BEHIND));
    if (isFollowing) this.element.scrollTop = this.element.scrollHeight;
    return this.#matches.length;
  }

  #start() {
    return Math.max(this.#matches.findIndex((line) => line.number >= this.#first), 0);
  }

  /** @param {number} count */
  #draw(count) {
    const start = this.#start();
    this.#earlier.hidden = start === 0;
    place(
      this.#lines,
      this.#matches.slice(start, start + count).map((line) => {
        const node = this.#drawn.get(line) ?? renderLine(line, this.#pattern);
        this.#drawn.set(line, node);
        return node;
      }),
    );
  }

  #showEarlier() {
    const below = this.element.scrollHeight - this.element.scrollTop;
    this.#first = this.#matches[Math.max(this.#start() - LINES_AT_ONCE, 0)].number;
    this.#draw(this.#lines.childElementCount + LINES_AT_ONCE);
    this.element.scrollTop = this.element.scrollHeight - below;
  }
}

/** @param {Job} job @param {LogReader} log @param {(changes: Record<string, string>) => void} choose */
function controls(job, { choice: { stream, attempt, rank } }, choose) {
  return [
    choices("Stream", STREAMS, stream, (stream) => choose({ stream: stream || "output" })),
    job.attempt > 1 &&
    menu("Attempt", numbers(1, job.attempt), `${attempt}`, (attempt) => choose({ attempt })),
    job.spec.nodes > 1 &&
    menu("Rank", numbers(0, job.spec.nodes), `${rank}`, (rank) => choose({ rank })),
  ];
}

/** @param {Job} job @param {LogReader} log @param {number} count @param {string} search */
function status(job, log, count, search) {
  const scope = log.isCut ? `the last ${number(log.terminal.lines.length - 1)} lines` : "";
  if (search) return `${plural(count, "matching line")}${scope && ` in ${scope}`}`;
  if (scope) return `Only ${scope} are here. The download has all that was kept.`;
  if (count > 0) return plural(count, "line");
  if (job.attempt === 0) {
    return job.done ? "The job never started." : "The job has not started yet.";
  }
  return log.isComplete ? "Nothing was written here." : "Nothing has been written here yet.";
}

/** @param {() => Job} job @param {AbortSignal} signal */
export function logPanel(job, signal) {
  const screen = new Screen();
  const [settings, footer] = [h("div", { class: "toolbar" }), h("footer", { class: "spread" })];
  const search = h("input", {
    type: "search",
    placeholder: "Search the log",
    "aria-label": "Search the log",
  });
  let log = new LogReader(job().id, choiceFor(job()));

  function draw() {
    const count = screen.update(log.terminal.lines);
    show(
      settings,
      controls(job(), log, (changes) => {
        remember(changes);
        refresh();
      }),
    );
    const isLive = !log.isComplete && !job().done && job().attempt > 0;
    const text = status(job(), log, count, search.value);
    const live = isLive && h("span", { class: "live" }, "Live");
    show(footer, count > 0 ? [muted(text), live] : h("p", { class: "empty" }, text));
  }
  const refresh = keepFresh({
    area: footer,
    signal,
    seconds: 1,
    async load() {
      const choice = choiceFor(job());
      const isSame = JSON.stringify(choice) === JSON.stringify(log.choice);
      const reader = isSame ? log : new LogReader(job().id, choice);
      return { reader, piece: job().attempt > 0 ? await reader.fetch() : null };
    },
    draw({ reader, piece }) {
      if (reader !== log) screen.reset(search.value);
      log = reader;
      if (piece) log.add(piece);
      draw();
    },
  });
  search.oninput = () => {
    screen.reset(search.value);
    draw();
  };
  const save = action(
    "Download",
    () => download(log.path, log.choice, `${job().id.slice(0, 8)}.log`),
  );
  return [h("div", { class: "toolbar" }, settings, search, save), screen.element, footer];
}
