// What the whole console shares: the fleet's latest state, and the means to refresh and redraw the page.

import { get } from './api.js';
import { toast } from './dialog.js';

// Latest holds the newest answer of a repeated call. A failure keeps the last good value beside the error,
// and a slow answer never replaces a newer one.
export class Latest {
  #load;
  #started = 0;
  #settled = 0;
  value;
  error;

  constructor(load) { this.#load = load; }

  async refresh() {
    const turn = ++this.#started;
    const outcome = await this.#load().then((value) => ({ value, error: undefined }), (error) => ({ error }));
    if (turn < this.#settled) return;
    this.#settled = turn;
    Object.assign(this, outcome);
    draw();
  }
}

export const status = new Latest(async () => get('status', { history: true }));
export const pins = new Latest(async () => (await get('pins')).pins);
export const boards = new Latest(async () => (await get('boards')).boards);

export const draw = () => dispatchEvent(new Event('draw'));
export const refresh = () => dispatchEvent(new Event('refresh'));

// done tells of a change that was made, and shows its effect without waiting for the next refresh.
export function done(message) {
  toast(message);
  refresh();
}

// attempt runs an action that has no dialog of its own in which to show a refusal.
export function attempt(action) {
  return () => action().catch((error) => toast(error.message, 'bad'));
}

export function link(path, query = {}) {
  const search = String(new URLSearchParams(query));
  return `#/${path}${search && `?${search}`}`;
}

// subBoardLink leads to a sub-board's leaderboard. A board without periods has a period_start of 0.
export function subBoardLink(rankID, { dimensions, period_start: start }) {
  return link(`boards/${rankID}`, { ...dimensions, ...(start > 0 && { timestamp: start }) });
}
