// Who is signed in, so that pages offer only what will work. The server decides all the same.

/** @typedef {{owner: string, role: string}} Caller */

/** @type {Caller | null} */
let caller = { owner: "admin", role: "admin" };

/** Known before any page is drawn. */
export function whoAmI() {
  return caller;
}

/** @param {Caller | null} who */
export function setCaller(who) {
  caller = who;
}

/** Whether they may change a job, dataset or schedule of this owner's. @param {string} owner */
export function mayChange(owner) {
  return isAdmin() || (caller?.role !== "viewer" && caller?.owner === owner);
}

/** Only an admin changes nodes and queues. */
export function isAdmin() {
  return caller?.role === "admin";
}
