// The picture on the stage: zoom, pan, the wipe, and drawing the layers.

import { $, chosen, clamp, onChoice } from "./dom.js";
import { Layer } from "./layer.js";

const MARGIN = 20;
const TOOLBAR = 60;
const MAX_ZOOM = 32;
const ZOOM_STEP = Math.SQRT2;
const SHARP_FROM = 2; // From this zoom on, pixels are drawn as squares.
const BLUR_ALLOWED = 0.3; // Cells may be so much larger, in the photo's pixels, than the screen's.
const KEY_STEP = 40;
const ARROWS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

/**
 * A point (x, y) of the photo is at (left + x × scale, top + y × scale) on the stage.
 *
 * The `scene` is the view's part: its `result` layer, and any of these.
 * - `opacity` and `greyness`: of a result that lies over the original, and of the original under it.
 * - `show`: overrides the choice of original, wipe or result.
 * - `above` and `decorate(context)`: a layer, and a drawing, over both sides of the wipe.
 * - `drag(point)`: takes over a drag by returning `{move, end}`.
 */
export class Viewer {
  scene = null;
  size = null;
  #isFitted = true;
  #wipe = 0.5;
  #isSpaceHeld = false;

  constructor(onState) {
    this.onState = onState;
    this.canvas = $("#canvas");
    this.original = new Layer("original", this);
    new ResizeObserver(() => (this.#isFitted ? this.fit() : this.#moved())).observe(this.canvas);
    onChoice("show", () => this.draw());
    $("#zoom-in").onclick = () => this.zoom(ZOOM_STEP);
    $("#zoom-out").onclick = () => this.zoom(1 / ZOOM_STEP);
    $("#zoom-fit").onclick = () => this.fit();
    $("#zoom-real").onclick = () => this.#showRealPixels();
    this.#listenToCanvas();
    this.#listenToWipe();
  }

  get #space() {
    const { clientWidth, clientHeight } = this.canvas;
    return [clientWidth - 2 * MARGIN, clientHeight - MARGIN - TOOLBAR].map((side) => Math.max(side, 50));
  }

  /** The screen's pixels that a fitted photo may take. */
  get room() {
    return this.#space.map((side) => Math.round(side * devicePixelRatio));
  }

  get #fittingScale() {
    const [width, height] = this.#space;
    return Math.min(width / this.size.width, height / this.size.height, MAX_ZOOM / devicePixelRatio);
  }

  get middle() {
    return [this.canvas.clientWidth / 2, (this.canvas.clientHeight + MARGIN - TOOLBAR) / 2];
  }

  setSize(size) {
    if (size?.width === this.size?.width && size?.height === this.size?.height) return;
    this.size = size;
    this.fit();
  }

  fit() {
    if (this.size) {
      this.scale = this.#fittingScale;
      this.left = this.middle[0] - (this.size.width * this.scale) / 2;
      this.top = this.middle[1] - (this.size.height * this.scale) / 2;
    }
    this.#isFitted = true;
    this.#moved();
  }

  zoom(factor, [x, y] = this.middle) {
    if (!this.size) return;
    const least = Math.min(this.#fittingScale / 2, 1 / devicePixelRatio);
    const gain = clamp(this.scale * factor, least, MAX_ZOOM / devicePixelRatio) / this.scale;
    this.scale *= gain;
    this.pan((x - this.left) * (1 - gain), (y - this.top) * (1 - gain));
  }

  #showRealPixels() {
    this.zoom(1 / (this.scale * devicePixelRatio));
  }

  pan(across, down) {
    if (!this.size) return;
    const [x, y] = this.middle; // Some part of the photo always stays there.
    this.left = clamp(this.left + across, x - this.size.width * this.scale, x);
    this.top = clamp(this.top + down, y - this.size.height * this.scale, y);
    this.#isFitted = false;
    this.#moved();
  }

  toPhoto([x, y]) {
    return [(x - this.left) / this.scale, (y - this.top) / this.scale];
  }

  onStage(event) {
    const { left, top } = this.canvas.getBoundingClientRect();
    return [event.clientX - left, event.clientY - top];
  }

  /** The `box` of the photo that is on the stage, and the `step` at which the screen can show it. */
  inSight() {
    if (!this.size) return null;
    const { width, height } = this.size;
    const [left, top] = this.toPhoto([0, 0]).map(Math.floor);
    const [right, bottom] = this.toPhoto([this.canvas.clientWidth, this.canvas.clientHeight]).map(Math.ceil);
    const box = [Math.max(left, 0), Math.max(top, 0), Math.min(right, width), Math.min(bottom, height)];
    return box[0] < box[2] && box[1] < box[3] ? { box, step: this.#step } : null;
  }

  get #step() {
    return Math.max(1, Math.floor(1 / (this.scale * devicePixelRatio) + BLUR_ALLOWED));
  }

  #moved() {
    for (const layer of [this.original, this.scene?.result, this.scene?.above]) layer?.update();
    this.draw();
  }

  draw() {
    const { canvas, scene, size } = this;
    const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((side) => Math.round(side * devicePixelRatio));
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    const context = canvas.getContext("2d");
    context.reset();
    const show = scene?.result.overview ? scene.show ?? chosen("show") : "original";
    $("#wipe").hidden = !size || show !== "wipe";
    $("#zoom").value = size ? `${Math.round(100 * this.scale * devicePixelRatio)}%` : "";
    if (!size) return;

    // On whole pixels of the screen, so that 1:1 is exact.
    const zoom = this.scale * devicePixelRatio;
    const [left, top] = [this.left, this.top].map((edge) => Math.round(edge * devicePixelRatio));
    const [right, bottom] = [left + Math.round(size.width * zoom), top + Math.round(size.height * zoom)];
    const seen = [Math.max(left, 0), Math.max(top, 0), Math.min(right, width), Math.min(bottom, height)];
    const wipe = Math.round(seen[0] + this.#wipe * (seen[2] - seen[0]));
    const split = { original: seen[2], wipe, result: seen[0] }[show];
    const within = (from, to, opacity, paint) => {
      context.save();
      context.beginPath();
      context.rect(from, seen[1], to - from, seen[3] - seen[1]);
      context.clip();
      context.globalAlpha = opacity;
      context.setTransform(zoom, 0, 0, zoom, left, top);
      if (to > from) paint();
      context.restore();
    };
    within(seen[0], split, 1, () => drawLayer(context, this.original, zoom));
    if (scene?.opacity !== undefined) {
      within(split, seen[2], 1, () => {
        if (scene.greyness) context.filter = `grayscale(${scene.greyness})`;
        drawLayer(context, this.original, zoom);
      });
    }
    within(split, seen[2], scene?.opacity ?? 1, () => drawLayer(context, scene.result, zoom));
    within(seen[0], seen[2], 1, () => {
      if (scene?.above) drawLayer(context, scene.above, zoom);
      scene?.decorate?.(context);
    });
    this.#place(seen.map((edge) => edge / devicePixelRatio), wipe / devicePixelRatio);
  }

  /** Lay the chequered ground under the photo, and the wipe over it. */
  #place([left, top, right, bottom], wipe) {
    this.seen = { left, right };
    const edges = { left, top, width: right - left, height: bottom - top, wipe };
    for (const [name, pixels] of Object.entries(edges)) $("#stage").style.setProperty(`--${name}`, `${pixels}px`);
    $("#wipe").ariaValueNow = Math.round(100 * this.#wipe);
    $("#wipe .before").hidden = wipe - left < 90;
    $("#wipe .after").hidden = right - wipe < 90;
  }

  #listenToCanvas() {
    const { canvas } = this;
    canvas.addEventListener("wheel", (event) => {
      event.preventDefault();
      const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
      this.zoom(2 ** clamp(-pixels / (event.ctrlKey ? 80 : 300), -0.5, 0.5), this.onStage(event));
    }, { passive: false });
    canvas.addEventListener("contextmenu", (event) => event.preventDefault());
    canvas.addEventListener("pointerdown", (event) => {
      if (!this.size) return;
      let last = this.onStage(event);
      const own = event.button === 0 && !this.#isSpaceHeld && this.scene.drag?.(this.toPhoto(last));
      follow(canvas, event, (moved) => {
        const now = this.onStage(moved);
        if (own) {
          own.move(this.toPhoto(now));
          this.draw();
        } else {
          this.pan(now[0] - last[0], now[1] - last[1]);
        }
        last = now;
      }, () => own && own.end());
    });
    canvas.addEventListener("keydown", (event) => {
      if (event.ctrlKey || event.metaKey || event.altKey) return;
      const act = {
        "+": () => this.zoom(ZOOM_STEP), "=": () => this.zoom(ZOOM_STEP), "-": () => this.zoom(1 / ZOOM_STEP),
        0: () => this.fit(), 1: () => this.#showRealPixels(),
        Enter: () => this.size && this.scene.drag?.(this.toPhoto(this.middle))?.end(),
      }[event.key];
      if (event.key in ARROWS) this.pan(...ARROWS[event.key].map((way) => way * (event.shiftKey ? 4 : KEY_STEP)));
      else if (act) act();
      else return;
      event.preventDefault();
    });
    for (const kind of ["keydown", "keyup", "blur"]) {
      addEventListener(kind, (event) => {
        if (kind === "blur" || event.code === "Space") this.#isSpaceHeld = kind === "keydown";
      });
    }
  }

  #listenToWipe() {
    const wipe = $("#wipe");
    const set = (share) => {
      this.#wipe = clamp(share, 0, 1);
      this.draw();
    };
    wipe.addEventListener("pointerdown", (event) => follow(wipe, event, (moved) => {
      set((this.onStage(moved)[0] - this.seen.left) / (this.seen.right - this.seen.left));
    }));
    wipe.addEventListener("keydown", ({ key }) => {
      const change = { ArrowLeft: -0.05, ArrowRight: 0.05, Home: -1, End: 1 }[key];
      if (change) set(this.#wipe + change);
    });
  }
}

function follow(target, start, move, end = () => {}) {
  const dragging = new AbortController();
  const listen = (kind, listener) => target.addEventListener(kind, (event) => {
    if (event.pointerId === start.pointerId) listener(event);
  }, { signal: dragging.signal });
  target.setPointerCapture(start.pointerId);
  listen("pointermove", move);
  for (const kind of ["pointerup", "pointercancel"]) {
    listen(kind, () => {
      dragging.abort();
      end();
    });
  }
}

function drawLayer(context, { overview, detail }, zoom) {
  const bounds = ({ left, top, columns, rows, step }) => [left, top, columns * step, rows * step];
  const drawWindow = (part) => {
    context.imageSmoothingEnabled = part.step > 1 || zoom < SHARP_FROM;
    context.drawImage(part.canvas, ...bounds(part));
  };
  if (!overview) return;
  context.save();
  if (detail) { // The overview would show through where the detail is transparent.
    context.beginPath();
    context.rect(...bounds(overview));
    context.rect(...bounds(detail));
    context.clip("evenodd");
  }
  drawWindow(overview);
  context.restore();
  if (detail) drawWindow(detail);
}
