// Keeps the digits of the numbers that jobs store, which a double may not hold.

/** @typedef {{rawJSON: string}} RawNumber What JSON.stringify writes as it is. */

/** @type {{rawJSON?: (text: string) => RawNumber, isRawJSON?: (value: unknown) => boolean}} */
const modernJson = /** @type {any} */ (JSON);

/** @param {string} _key @param {unknown} value @param {{source: string}} [context] */
function keepDigits(_key, value, context) {
  const changed = typeof value === "number" && context && String(value) !== context.source;
  return changed && modernJson.rawJSON?.(context.source) || value;
}

/** JSON.stringify writes its numbers as they were. @param {string} text */
export function parseExactly(text) {
  return JSON.parse(text, keepDigits);
}

/** A job's result and progress may then hold numbers that only digitsOf reads.
 * @param {string} text */
export function parseReply(text) {
  const reply = JSON.parse(text);
  /** @param {any} parsed @returns {import("./types.js").Job[]} */
  const jobsOf = (parsed) => Array.isArray(parsed.jobs) ? parsed.jobs : [parsed];
  const jobs = jobsOf(reply);
  if (jobs.some((job) => (job.result ?? job.progress ?? null) !== null)) {
    jobsOf(parseExactly(text)).forEach(({ result, progress }, i) => {
      Object.assign(jobs[i], { result, progress });
    });
  }
  return reply;
}

/** A number as it was written; null for any other value. @param {unknown} value */
export function digitsOf(value) {
  return typeof value === "number" || modernJson.isRawJSON?.(value) ? JSON.stringify(value) : null;
}
