// The form that reruns a job with a change. It sends only what was changed, so the rest keeps its
// exact value, which the form may show rounded or masked.

import { request } from "./api.js";
import { h, show } from "./dom.js";
import { parseExactly } from "./exact_json.js";
import { command, duration, hasKeys, plural, size } from "./format.js";
import { whoAmI } from "./session.js";
import { ask, button, prose } from "./widgets.js";
/** @import { Job } from "./types.js" */

/**
 * @typedef {{label: string, path: string[], shown: string, read: (text: string) => unknown,
 *   example?: string, long?: boolean}} Field `path` is its place in the spec.
 */

/** Anything but a number goes as it is, and the server says what is wrong with it.
 * @param {string} text */
function amount(text) {
  if (!text.trim()) return null;
  return Number.isFinite(Number(text)) ? Number(text) : text.replaceAll(" ", "");
}

/** @param {string} text */
function variables(text) {
  const pairs = text.split("\n").filter((line) => line.trim()).map((line) => {
    const at = line.indexOf("=");
    if (at < 1) throw new Error(`Write a variable as NAME=value, not "${line}".`);
    return [line.slice(0, at).trim(), line.slice(at + 1)];
  });
  return Object.fromEntries(pairs);
}

/** @param {string} text */
function otherKeys(text) {
  try {
    const keys = parseExactly(text.trim() || "{}");
    if (hasKeys(keys)) return keys;
  } catch { /* The sentence below covers this too. */ }
  throw new Error('Write the other keys as a JSON object, such as {"retries": 2}.');
}

/** @param {Job} job @returns {Field[]} */
function fieldsOf(job) {
  const { resources: { cpus, gpus, memory }, time_limit, queue } = job.spec;
  /** @param {string} label @param {string} path @param {unknown} shown @param {string} [example] */
  const quantity = (label, path, shown, example) => (
    { label, path: path.split("."), shown: String(shown ?? ""), read: amount, example }
  );
  return [
    { label: "Command", path: ["entrypoint"], shown: command(job), read: String, long: true },
    quantity("CPUs", "resources.cpus", cpus),
    quantity("GPUs", "resources.gpus", gpus),
    quantity("Memory", "resources.memory", memory && size(memory), "such as 16GiB"),
    quantity("Time limit", "time_limit", time_limit && duration(time_limit), "such as 2h"),
    { label: "Queue", path: ["queue"], shown: queue, read: (text) => text.trim() || null },
    {
      label: "Variables to set",
      path: ["runtime_env", "env_vars"],
      shown: "",
      read: variables,
      example: "NAME=value, one on each line",
      long: true,
    },
    {
      label: "Other keys of the spec",
      path: [],
      shown: "",
      read: otherKeys,
      example: '{"retries": 2}',
      long: true,
    },
  ];
}

/** @param {any} old @param {any} added @param {string} name @returns {unknown} */
function merged(old, added, name) {
  if (old === undefined) return added;
  if (!hasKeys(old) || !hasKeys(added)) throw new Error(`The form sets ${name} twice.`);
  const before = new Map(Object.entries(old));
  const keys = Object.entries(added).map((
    [key, next],
  ) => [key, merged(before.get(key), next, key)]);
  return { ...old, ...Object.fromEntries(keys) };
}

/** @param {Field} field */
function control({ label, shown, example, long }) {
  const input = long ? h("textarea", { rows: 2 }) : h("input", {});
  Object.assign(input, { value: shown, placeholder: example ?? "", spellcheck: false });
  // A control may normalise its text, as it does line ends.
  const start = input.value;
  const row = h("label", { class: long && "long" }, label, input);
  return { row, changedText: () => input.value === start ? null : input.value };
}

/** @param {Job} job @param {boolean} hasFailedTrials */
function switches(job, hasFailedTrials) {
  const offered = {
    failed: hasFailedTrials && "Only the trials that did not succeed",
    resume: job.done && "Go on from its checkpoint",
    downstream: "Also rerun the jobs that follow it",
  };
  return Object.entries(offered).flatMap(([name, text]) =>
    text ? [h("label", { class: "long switch" }, h("input", { type: "checkbox", name }), text)] : []
  );
}

/** @param {{id: string, name: string | null, reason: string}[]} skipped */
function tellOfSkipped(skipped) {
  const each = skipped.map(({ id, name, reason }) =>
    `${name ?? id.slice(0, 8)} (${reason.replaceAll("_", " ")})`
  );
  ask(`${plural(skipped.length, "follower")} did not run again`, each.join(", "));
}

/** @param {Job} job @param {boolean} hasFailedTrials */
export function openRerunDialog(job, hasFailedTrials) {
  const fields = fieldsOf(job).map((field) => ({ ...field, ...control(field) }));
  const complaint = h("p", { class: "long bad", role: "alert" });
  const submit = h("button", { class: "primary" }, "Start the rerun");
  const change = () =>
    fields.reduce((/** @type {unknown} */ all, { path, read, changedText }) => {
      const text = changedText();
      if (text === null) return all;
      return merged(all, path.reduceRight((inner, key) => ({ [key]: inner }), read(text)), "");
    }, {});

  /** @param {Event} event */
  async function onsubmit(event) {
    event.preventDefault();
    submit.disabled = true;
    try {
      const query = Object.fromEntries([...new FormData(form).keys()].map((name) => [name, true]));
      const body = new Blob([JSON.stringify(change())], { type: "application/json" });
      const reply = await request(`jobs/${job.id}/rerun`, query, { method: "POST", body });
      const { id, skipped } = await reply.json();
      location.hash = `#/jobs/${id}`;
      if (skipped?.length) tellOfSkipped(skipped);
    } catch (error) {
      show(complaint, prose(/** @type {Error} */ (error).message));
      submit.disabled = false;
    }
  }
  const losesSecrets = job.secret_names.length > 0 && whoAmI()?.owner !== job.owner;
  const form = h(
    "form",
    { onsubmit },
    fields.map(({ row }) => row),
    switches(job, hasFailedTrials),
    losesSecrets &&
      h("p", { class: "long warn" }, `If you change it, it gets none of ${job.owner}'s secrets.`),
    complaint,
    h("footer", { class: "long" }, button("Go back", () => dialog.close()), submit),
  );
  const title = "Rerun with a change";
  /** @type {HTMLDialogElement} */
  const dialog = h("dialog", { class: "rerun", "aria-label": title }, h("h2", {}, title), form);
  dialog.onclose = () => dialog.remove();
  addEventListener("hashchange", () => dialog.close(), { once: true });
  document.body.append(dialog);
  dialog.showModal();
}
