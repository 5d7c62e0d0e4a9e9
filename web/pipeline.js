// A pipeline's steps and its state, by the rules of docs/sweeps.md. To the server it is only the
// jobs that share some metadata.

import { getFirst } from "./api.js";
import { shownState } from "./job_state.js";
/** @import { Job } from "./types.js" */

/**
 * @typedef {{job: Job, name: string, state: string, earlier: Job[], needs: Need[]}} Step `earlier`
 *   has the jobs that this one, a rerun, has replaced.
 * @typedef {{step: Step, on: string, isOutdated: boolean}} Need It is outdated if the job that was
 *   followed has since been replaced.
 * @typedef {{steps: Step[], name: string | undefined, owner: string, state: string,
 *   missing: number}} Pipeline
 */

const MOST_JOBS = 5000;

/** @param {Job} job */
const keyOf = (job) => job.spec.metadata.jobsubmit_step ?? job.id;

/** The step's place, from 1, and how many steps there are. @param {Job} job */
const placeOf = (job) => keyOf(job).match(/^(\d+)\/(\d+)$/)?.slice(1).map(Number) ?? [0, 0];

/** @param {Job} job */
function stateOf(job) {
  const state = shownState(job);
  return state === "failed" && job.failure?.kind === "dependency" ? "never_ran" : state;
}

/** The ids that a job follows, each with its condition. @param {Job} job */
function followed({ spec }) {
  const mounted = Object.values(spec.mounts ?? {})
    .flatMap((source) => source.match(/^job:([\w-]+)/)?.slice(1) ?? []);
  return new Map([
    ...mounted.map((id) => /** @type {const} */ ([id, "success"])),
    ...spec.after.map(({ job, on }) => /** @type {const} */ ([job, on])),
  ]);
}

/** A step's newest rerun takes the place of its jobs that have ended.
 * @param {Job[]} runs Of one step, the newest first. @returns {Step[]} */
function stepsOf(runs) {
  return runs.filter((job, i) => i === 0 || !job.done).map((job, i) => ({
    job,
    name: job.name ?? `step-${placeOf(job)[0]}`,
    state: stateOf(job),
    earlier: i === 0 ? runs.slice(1).filter(({ done }) => done) : [],
    needs: [],
  }));
}

/** @param {Step[]} steps @param {number} missing */
function overallState(steps, missing) {
  /** @param {string} wanted */
  const has = (wanted) => steps.some(({ state }) => state === wanted);
  if (steps.some(({ job }) => !job.done)) return "running";
  if (has("failed")) return "failed";
  if (has("cancelled")) return "cancelled";
  // A step that never ran may have been excused by one that is gone.
  if (missing > 0) return "unknown";
  return has("never_ran") ? "failed" : "succeeded";
}

/** @param {Job[]} jobs Of one owner, the newest first. @returns {Pipeline} */
function pipelineOf(jobs) {
  const byKey = Map.groupBy(jobs, keyOf);
  const steps = [...byKey.values()].flatMap(stepsOf)
    .sort((a, b) => placeOf(a.job)[0] - placeOf(b.job)[0]);
  const byId = new Map(
    steps.flatMap((step) => [step.job, ...step.earlier].map(({ id }) => [id, step])),
  );
  for (const follower of steps) {
    for (const [id, on] of followed(follower.job)) {
      const step = byId.get(id);
      if (!step || step === follower) continue;
      follower.needs.push({ step, on, isOutdated: step.job.id !== id });
    }
  }
  const [{ spec, owner }] = jobs, missing = Math.max(placeOf(jobs[0])[1] - byKey.size, 0);
  const name = spec.metadata.jobsubmit_pipeline_name;
  return { steps, name, owner, missing, state: overallState(steps, missing) };
}

/** One for each owner: two who give the same idempotency key get the same id.
 * @param {string} id @param {string} [owner] */
export async function loadPipelines(id, owner) {
  const query = { "metadata.jobsubmit_pipeline": id, trials: false, owner };
  /** @type {{items: Job[]}} */
  const { items } = await getFirst("jobs", MOST_JOBS, query);
  return [...Map.groupBy(items, (job) => job.owner).values()].map(pipelineOf);
}
