// One picture that imgquant makes, such as the original or a result.

import { fetchView } from "./api.js";

/**
 * Holds an `overview` of the whole picture and, when zoomed in, the `detail` that is in sight.
 *
 * Only one request is ever under way, so replies cannot overtake each other, and all the settings
 * that a slider passes through meanwhile cost nothing.
 */
export class Layer {
  #wanted = null;
  #underWay = null;
  #isRefining = false;

  /** `onReply(reply, asked)` hears of each new picture; its `reply` is null after a failure. */
  constructor(view, viewer, onReply = () => {}) {
    Object.assign(this, { view, viewer, onReply });
    this.clear();
  }

  /** Whether what it shows is out of date. */
  get isBusy() {
    return this.#wanted !== this.shown && !this.#isRefining;
  }

  get isFetching() {
    return this.#underWay !== null;
  }

  clear() {
    this.#underWay?.abort();
    this.#wanted = this.#underWay = this.shown = null;
    this.overview = this.detail = this.reply = this.error = null;
  }

  want(place, settings = {}) {
    if (place.photo !== this.#wanted?.photo) this.clear();
    this.#wanted = { ...place, settings };
    this.#isRefining = false;
    this.update();
    this.viewer.onState();
  }

  /** Ask for a better version of the picture that is shown, unless another is wanted by now. */
  refine(settings) {
    if (this.#wanted !== this.shown) return;
    this.#wanted = { ...this.shown, settings };
    this.#isRefining = true;
    this.update();
  }

  async update() {
    if (this.#underWay || !this.#wanted) return;
    const asked = this.#wanted;
    const isNew = asked !== this.shown;
    const detail = this.#missingDetail(isNew);
    if (!isNew && (!detail || this.error)) return;

    const { signal } = (this.#underWay = new AbortController());
    this.viewer.onState();
    const question = { ...asked, room: isNew && this.viewer.room, detail };
    const outcome = await fetchView(this.view, question, signal).catch((error) => error);
    if (signal.aborted) return;

    const reply = outcome instanceof Error ? null : outcome;
    this.#underWay = null;
    this.shown = asked;
    this.reply = reply;
    this.error = reply ? null : outcome.message;
    if (isNew || !reply) this.overview = reply?.windows[0];
    this.detail = detail && reply && { ...reply.windows.at(-1), asked: detail };
    if (reply) this.viewer.setSize(reply.photo);
    if (isNew || !reply) this.onReply(reply, asked);
    this.update();
    this.viewer.draw();
    this.viewer.onState();
  }

  /** The window to ask for, unless the overview is fine enough or the detail already covers it. */
  #missingDetail(isNew) {
    const sight = this.viewer.inSight();
    if (!sight || !this.overview || sight.step >= this.overview.step) return null;
    const held = isNew ? null : this.detail?.asked;
    const covers = held?.step === sight.step
      && held.box.every((edge, side) => (side < 2 ? edge <= sight.box[side] : edge >= sight.box[side]));
    return covers ? null : sight;
  }
}
