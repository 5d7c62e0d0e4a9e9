// A job's live log, and the search of it.

import { address, remember } from "./address.js";
import { download } from "./api.js";
import { h, place, show } from "./dom.js";
import { number, plural, size } from "./format.js";
import { keepFresh } from "./live.js";
import { Hits } from "./log_hits.js";
import { LogReader } from "./log_reader.js";
import { Screen } from "./log_screen.js";
import { LogSearch } from "./log_search.js";
import { action, choices, menu, muted } from "./widgets.js";
/** @import { Choice } from "./log_reader.js" */
/** @import { Job } from "./types.js" */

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

/** No two logs share a name. @param {Job} job @param {Choice} choice */
function fileName(job, { stream, attempt, rank }) {
  const parts = [attempt > 1 && `attempt${attempt}`, job.spec.nodes > 1 && `rank${rank}`, stream];
  return `${[job.id.slice(0, 8), ...parts].filter(Boolean).join("-")}.log`;
}

/** @param {LogSearch} search */
function searchStatus({ count, lineCount, reader }) {
  const found = plural(count, "matching line"), read = plural(lineCount, "line");
  if (!reader.isCaughtUp) return `Searching… ${found} in the first ${read}`;
  const lost = reader.dropped ? `; ${size(reader.dropped)} were dropped, and not searched` : "";
  return `${found} in ${read}${lost}`;
}

/** @param {Job} job @param {LogReader} log @param {number} count */
function status(job, log, count) {
  if (log.isCut) {
    return `Only the last ${
      number(count)
    } lines are here. Search and Download cover all that was kept.`;
  }
  if (count > 0) return plural(count, "line");
  if (job.attempt === 0) {
    return job.done ? "The job never started." : "The job has not started yet.";
  }
  return log.isComplete ? "Nothing was written here." : "Nothing has been written here yet.";
}

/** @param {() => Job} job @param {AbortSignal} signal */
export function logPanel(job, signal) {
  const [screen, hits] = [new Screen(), new Hits()];
  const [settings, footer] = [h("div", { class: "toolbar" }), h("footer", { class: "spread" })];
  const view = h("div", {});
  const input = h("input", {
    type: "search",
    placeholder: "Search the log",
    "aria-label": "Search the log",
    value: address().query.find,
  });
  let log = new LogReader(job().id, choiceFor(job())), typing = 0;
  /** @type {LogSearch | null} */
  let search = null;

  /** @param {Record<string, string>} changes */
  function choose(changes) {
    remember(changes);
    refresh();
  }
  /** Only one of the two is read at a time: the search while there is one, or else the log. */
  async function load() {
    const { id, attempt } = job(), choice = choiceFor(job()), text = input.value;
    const isSame = JSON.stringify(choice) === JSON.stringify(log.choice);
    // After a search the log is behind, and its end is read afresh.
    const reader = isSame && (text || !search) ? log : new LogReader(id, choice);
    let wanted = isSame && search?.text === text ? search : null;
    if (text && attempt > 0) wanted ??= new LogSearch(id, choice, text);
    return { reader, wanted, piece: attempt > 0 ? await (wanted?.reader ?? reader).fetch() : null };
  }
  /** @param {Awaited<ReturnType<typeof load>>} loaded */
  function draw({ reader, wanted, piece }) {
    if (reader !== log || wanted) screen.reset();
    [log, search] = [reader, wanted];
    if (piece) (search ?? log).add(piece);
    place(view, [search ? hits.element : screen.element]);
    hits.update(search);
    const count = search ? search.count : screen.update(log.terminal.lines, log.isCut);
    const text = search ? searchStatus(search) : status(job(), log, count);
    const isLive = !(search?.reader ?? log).isComplete && !job().done && job().attempt > 0;
    const live = isLive && h("span", { class: "live" }, "Live");
    show(settings, controls(job(), log, choose));
    show(footer, count > 0 ? [muted(text), live] : h("p", { class: "empty" }, text));
  }
  const hasMore = () => search?.reader.isCaughtUp === false;
  const refresh = keepFresh({ area: footer, signal, seconds: 1, load, draw, hasMore });
  input.oninput = () => {
    clearTimeout(typing);
    typing = setTimeout(() => signal.aborted || choose({ find: input.value }), 150);
  };
  const name = () => fileName(job(), log.choice);
  const save = action("Download", () => download(log.path, log.choice, name()), "", name);
  return [h("div", { class: "toolbar" }, settings, input, save), view, footer];
}
