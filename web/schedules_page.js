// The schedules, those with a problem first, and each one's ticks.

import { post, queryText } from "./api.js";
import { cataloguePage, fullName, namedLink } from "./catalogue.js";
import { h } from "./dom.js";
import { commandLine, plural, words } from "./format.js";
import { mayChange, whoAmI } from "./session.js";
import { action, ask, badge, card, facts, jobLink, muted, prose, table, when } from "./widgets.js";

/**
 * @typedef {{due_at: string | null, fired_at: string, state: string, message: string | null,
 *   job_ids: string[]}} Tick
 * @typedef {{name: string, owner: string, cron: string, time_zone: string, overlap: string,
 *   paused: boolean, pause_reason: string | null, next_at: string | null, updated_at: string,
 *   problem: {code: string, message: string, hint: string} | null, ticks: Tick[],
 *   jobs: {name?: string, entrypoint?: string | string[]}[]}} Schedule
 */

const JOBS_LINKED = 5;

/** Only those that would work. @param {Schedule} schedule @param {() => void} refresh */
function controls(schedule, refresh) {
  const { name, owner, paused, pause_reason, jobs } = schedule;
  if (!mayChange(owner)) return [];
  /** @param {string} verb */
  const send = (verb) =>
    post(`schedules/${encodeURIComponent(name)}/${verb}`, { owner }).finally(refresh);
  async function run() {
    const text = `This submits ${plural(jobs.length, "job")} as ${owner}. The next tick stays.`;
    if (await ask(`Run ${fullName(schedule)} now?`, text, "Run it")) await send("run");
  }
  const canRun = !paused || pause_reason === "user";
  const canResume = canRun || (pause_reason === "token_ended" && whoAmI()?.owner === owner);
  const subject = () => `${owner}/${name}`;
  return [
    canRun && action("Run now", run, "", subject),
    !paused && action("Pause", () => send("pause"), "", subject),
    paused && canResume && action("Resume", () => send("resume"), "", subject),
  ];
}

/** @param {Schedule} schedule */
function nextTick({ paused, next_at }) {
  return paused ? badge("paused") : next_at ? when(next_at) : muted("never");
}

/** @param {Schedule} schedule */
function timing({ cron, time_zone }) {
  return [h("span", { class: "mono" }, cron), " ", muted(time_zone)];
}

/** @param {Schedule} schedule */
function summary(schedule) {
  const { problem } = schedule;
  return [
    namedLink("schedules", schedule),
    h("p", { class: "small" }, timing(schedule)),
    problem && h("p", { class: "small bad" }, prose(problem.message)),
  ];
}

/** @param {Schedule[]} schedules @param {() => void} refresh */
function list(schedules, refresh) {
  const rows = table(schedules.toSorted((a, b) => Number(!a.problem) - Number(!b.problem)), [
    ["Schedule", summary, "named"],
    ["Last tick", ({ ticks: [last] }) => last ? badge(last.state) : muted("none yet")],
    ["Fired", ({ ticks: [last] }) => last && muted(when(last.fired_at)), "wide"],
    ["Next", nextTick],
    ["", (schedule) => h("div", { class: "controls" }, controls(schedule, refresh)), "wide"],
  ], fullName);
  return h("div", { class: "stacked schedules" }, rows);
}

/** @param {Tick} tick */
function outcome({ job_ids, message }) {
  const links = job_ids.map((id) => [jobLink(id), " "]).flat();
  const rest = links.splice(2 * JOBS_LINKED);
  return [
    message && h("p", {}, prose(message)),
    h("p", {}, links),
    rest.length > 0 && h("details", {}, h("summary", {}, `${rest.length / 2} more`), rest),
  ];
}

/** @param {Schedule} schedule */
function ticksCard({ ticks, owner, name }) {
  const href = `#/jobs${queryText({ owner, "metadata.schedule": name })}`;
  /** @param {Tick} tick */
  const fired = ({ fired_at, due_at }) => [
    when(fired_at),
    !due_at && h("p", { class: "muted small" }, "on request"),
  ];
  return card(
    "Latest ticks",
    h("a", { href }, "See its jobs"),
    ticks.length === 0 ? muted("It has not fired yet.") : table(ticks, [
      ["Fired", fired],
      ["State", ({ state }) => badge(state)],
      ["Jobs", outcome, "named"],
    ], ({ fired_at }) => fired_at),
  );
}

/** @param {Schedule} schedule */
function problemNotice({ problem }) {
  return problem && h(
    "section",
    { class: "notice failure", "data-key": "problem", "aria-label": "Problem" },
    h("h2", {}, words(problem.code)),
    h("p", {}, prose(problem.message)),
    h("p", { class: "hint" }, prose(problem.hint)),
  );
}

/** @param {Schedule} schedule @param {() => void} refresh */
function details(schedule, refresh) {
  const about = facts([
    ["Fires at", timing(schedule)],
    ["Next tick", nextTick(schedule)],
    ["While an earlier tick runs", schedule.overlap === "skip" ? "Skips" : "Fires anyway"],
    ["Changed", when(schedule.updated_at)],
  ]);
  const steps = facts(schedule.jobs.map(({ name, entrypoint = "" }, place) => [
    name ?? `Job ${place + 1}`,
    h("code", { class: "command" }, commandLine(entrypoint)),
  ]));
  const buttons = h("div", { class: "toolbar" }, controls(schedule, refresh));
  return [
    h("div", { class: "heading" }, h("h1", {}, fullName(schedule)), buttons),
    problemNotice(schedule),
    h("div", { class: "pair", "data-key": "about" }, [
      card("When", null, about),
      card("Each tick submits", null, steps),
    ]),
    ticksCard(schedule),
  ];
}

/** @param {AbortSignal} signal */
export function schedulesPage(signal) {
  const firstCommand = "jobsubmit schedule set NAME --cron '0 2 * * *' -- COMMAND";
  const catalogue = { path: "schedules", title: "Schedules", seconds: 3, firstCommand };
  return cataloguePage({ ...catalogue, list, details }, signal);
}
