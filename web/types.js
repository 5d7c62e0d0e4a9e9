// The parts of openapi.yaml's schemas that the dashboard reads. Only the type check loads this.

/**
 * @typedef {{cpus: number, gpus: number, memory: number | null, gpu_model?: string | null,
 *   custom: Record<string, number>}} Resources
 * @typedef {{cpus: number, gpus: number, memory: number}} Amounts
 * @typedef {{code: string, message: string, hint: string | null, since: string}} Warning
 * @typedef {{kind: string, message: string, hint: string | null, log_tail: string | null,
 *   rank: number | null, not_needed?: boolean}} Failure
 * @typedef {{reason: string, message: string, since: string, position: number | null,
 *   estimated_start: string | null, blockers: string[]}} Waiting
 */

/**
 * @typedef {object} Spec
 * @property {string | string[]} entrypoint
 * @property {Resources} resources
 * @property {Record<string, unknown>} runtime_env
 * @property {Record<string, string>} metadata
 * @property {{job: string, on: string}[]} after
 * @property {Record<string, string>} [mounts]
 * @property {boolean} [sandbox]
 * @property {{commit: string, branch?: string, dirty?: boolean}} [source]
 * @property {string} [resume_from]
 * @property {object | null} sweep
 * @property {string} queue
 * @property {number} priority
 * @property {number} nodes
 * @property {number | null} time_limit
 */

/**
 * @typedef {object} Job
 * @property {string} id
 * @property {string | null} name
 * @property {string} owner
 * @property {string | null} parent
 * @property {string} state
 * @property {boolean} done
 * @property {Spec} spec
 * @property {string[]} secret_names
 * @property {string} submitted_at
 * @property {string | null} started_at
 * @property {string} [attempt_finished_at]
 * @property {string | null} finished_at
 * @property {Waiting | null} waiting
 * @property {Warning[]} warnings
 * @property {Failure | null} failure
 * @property {string} [debug_hold_until]
 * @property {boolean} [held]
 * @property {string} [cancelled_by]
 * @property {number} [reused_trials]
 * @property {Interruption} [interruption]
 * @property {number} attempt
 * @property {string[]} node_names
 * @property {{cpu_seconds: number, peak_memory: number} | null} usage
 * @property {unknown} progress
 * @property {unknown} result
 * @property {Record<string, number>} [counts]
 * @property {number} [index]
 * @property {Record<string, string>} [params]
 */

/**
 * @typedef {{jobs: Job[], next: string | null}} JobPage
 * @typedef {{attempt: number, node_names: string[], assigned_at: string, started_at: string | null,
 *   finished_at: string | null, failure: Failure | null}} Attempt
 * @typedef {{type: string, time: string, data: Record<string, unknown>}} JobEvent
 * @typedef {{path: string, size: number, sha256: string}} Output
 * @typedef {{image?: string, packages: {name: string, version?: string | null}[]}} Environment
 */

/**
 * @typedef {{ranks: number[], process_ranks: number[]}} Ranks
 * @typedef {Ranks & {pids: number[], program: string, state: string, waits_for: string | null,
 *   idle: boolean, frames: {file: string, line: number, function: string}[]}} StackGroup
 * @typedef {{taken_at: string | null, attempt: number | null, groups: StackGroup[],
 *   places: (Ranks & {text: string})[], notes: string[],
 *   unanswered: {rank: number, node: string, message: string}[]}} Stacks
 */

/**
 * @typedef {{step: number, value: number | string, attempt: number}} CurvePoint
 * @typedef {{series: Record<string, CurvePoint[]>, names: string[], notes: string[]}} Curves
 * @typedef {Curves & {id: string, index: number, params: Record<string, string>}} TrialCurves
 * @typedef {{saves: {job_id: string, attempt: number, saved_at: string, size: number}[],
 *   folders: {node_name: string, size: number, saved: boolean, removed: boolean,
 *   problem: string | null}[]}} Checkpoint
 */

/**
 * @typedef {object} Why
 * @property {{count: number, names: string[], has: string, lacks: string | null}[]} [node_kinds]
 * @property {{id: string, name: string | null, owner: string, node: string | null, holds: string,
 *   ends_by: string | null}[]} [holders]
 * @property {{id: string, name: string | null, owner: string, priority: number,
 *   needs: string}[]} [ahead]
 * @property {{text: string, command: string | null}[]} [suggestions]
 */

/**
 * @typedef {Amounts & {id: string | null, name: string | null, owner: string | null,
 *   gpu_slots: number[]}} Holder
 * @typedef {{index: number, model: string | null, memory: number | null,
 *   fenced?: string | null}} Gpu
 * @typedef {{name: string, state: string, trouble: string | null, seen_at: string, total: Amounts,
 *   gpus: Gpu[], labels: Record<string, string>, holders: Holder[]}} Machine
 * @typedef {{queue: string, resources: Resources, nodes: number, count: number,
 *   reason: string}} Demand
 * @typedef {{nodes: Record<string, number>, total: Amounts, used: Amounts, running: number,
 *   queued: number, demand: Demand[], hung: {id: string}[], hung_omitted?: number,
 *   problems?: {code: string, message: string, hint: string}[]}} Cluster
 * @typedef {{time: string, running: number, queued: number, used: Amounts, total: Amounts}} Sample
 * @typedef {{step: number, samples: Sample[]}} UseHistory
 */

/**
 * @typedef {object} Interruption
 * @property {string} kind
 * @property {number} attempt
 * @property {string} time
 * @property {number} count
 * @property {string | null} [by]
 * @property {{id: string | null, name: string | null, owner: string | null} | null} made_way_for
 */

export {};
