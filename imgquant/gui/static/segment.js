// The Segment view.

import { $, $$, Dial, chosen, decibels, element, iconButton, onChoice, percent, showOnly, speckSize, whole } from "./dom.js";
import { Layer } from "./layer.js";

const KINDS = { picture: "Picture", labels: "Label image", svg: "Outlines (SVG)", table: "Table (CSV)" };
const PALETTES = { palette: "Palette (JSON)", gpl: "Palette (GIMP)" };

export class Segment {
  name = "segment";
  #pinned = [];
  #ignored = [];
  #highlight = null;

  constructor(viewer, refresh) {
    this.result = new Layer("segment", viewer, (reply, asked) => this.#showFigures(reply, asked));
    this.refresh = refresh;
    this.change = () => {
      this.#highlight = null; // Labels are about to mean something else.
      refresh();
    };
    const dial = (name) => new Dial(`#${name}`, () => {
      $(`#${name}-auto`).checked = false;
      this.change();
    });
    this.dials = { segment: dial("k"), regions: dial("n") };
    onChoice("job", this.change);
    for (const input of $$("#k-auto, #n-auto, #space, #smooth, #specks, #background, #dither, #tolerance")) {
      input.addEventListener("input", this.change);
    }
  }

  get kinds() {
    return chosen("job") === "segment" ? { ...KINDS, ...PALETTES } : KINDS;
  }

  // A highlight is a veil over the original.
  get opacity() {
    return this.result.shown?.settings.highlight ? 1 : undefined;
  }

  get show() {
    return this.opacity ? "result" : undefined;
  }

  open(place, isNewPhoto) {
    if (isNewPhoto) {
      this.#highlight = null;
      this.#showFigures(null);
    }
    const job = chosen("job");
    showOnly($("#segment"), "job", job);
    const isDithered = job === "segment" && $("#dither").checked;
    const specks = speckSize($("#specks"));
    $("#smooth").disabled = $("#specks").disabled = isDithered;

    const options = { ignore: this.#ignored, tolerance: this.#ignored.length && +$("#tolerance").value };
    if ($("#background").checked) options.background = "auto";
    if (!isDithered) Object.assign(options, { smooth: +$("#smooth").value, min_size: specks });
    if (job === "segment") {
      Object.assign(options, { space: $("#space").value, pin: this.#pinned, dither: isDithered });
      const dial = this.dials.segment;
      if (dial.value < this.#pinned.length) dial.set(this.#pinned.length);
    }
    const count = $(job === "segment" ? "#k-auto" : "#n-auto").checked ? null : this.dials[job].value;
    this.#showChosen(job);
    this.result.want(place, { job, count, options, highlight: this.#highlight });
  }

  #togglePin(hex) {
    this.#pinned = toggled(this.#pinned, hex);
    this.change();
  }

  #toggleIgnored(hex) {
    this.#ignored = toggled(this.#ignored, hex);
    this.#pinned = this.#pinned.filter((pinned) => pinned !== hex);
    this.change();
  }

  #showChosen(job) {
    const list = (row, colors, verb, toggle) => {
      row.hidden = !colors.length;
      $("ul", row).replaceChildren(...colors.map((hex) => element("li", {}, chip(hex), iconButton("close", `${verb} ${hex}`, () => toggle(hex)))));
    };
    list($("#pinned"), job === "segment" ? this.#pinned : [], "Unpin", (hex) => this.#togglePin(hex));
    list($("#ignored"), this.#ignored, "Stop ignoring", (hex) => this.#toggleIgnored(hex));
    $("#tolerance").parentElement.hidden = $("#ignored").hidden;
    $("#chosen").hidden = $("#pinned").hidden && $("#ignored").hidden;
  }

  #showFigures(reply, asked) {
    const { rows = [], count = 0, psnr, true_colors: areTrue } = reply?.facts ?? {};
    const job = asked?.settings.job;
    if (reply && asked.settings.count === null && !this.result.isBusy) this.dials[job].set(count);
    const largest = Math.max(...rows.map((row) => row.share));
    const focused = $$("#swatches button").indexOf(document.activeElement);
    $("#swatches").replaceChildren(...rows.map((row) => this.#swatch(row, largest, job, areTrue)));
    $$("#swatches button")[focused]?.focus();
    $("#segment-psnr").textContent = reply ? decibels(psnr) : "";
    $("#more-swatches").hidden = count === rows.length;
    $("#more-swatches").textContent = `The table that you save lists ${whole(count - rows.length)} more.`;
  }

  #swatch({ label, hex, pixels, share }, largest, job, isTrueColor) {
    const bar = element("span", { style: { width: `${(100 * share) / largest}%` } });
    const highlight = element("button", {
      className: "swatch", ariaPressed: label === this.#highlight,
      title: `${whole(pixels)} pixels. Click to highlight them.`,
      onclick: () => {
        this.#highlight = label === this.#highlight ? null : label;
        this.refresh();
      },
    }, chip(hex), element("code", {}, hex), element("span", { className: "meter" }, bar), element("b", {}, percent(share)));
    const pin = iconButton("pin", `Pin ${hex}`, () => this.#togglePin(hex));
    pin.ariaPressed = this.#pinned.includes(hex);
    const ignore = iconButton("ignore", `Ignore ${hex}`, () => this.#toggleIgnored(hex));
    const actions = !isTrueColor ? [] : job === "segment" ? [pin, ignore] : [ignore];
    return element("li", {}, highlight, ...actions);
  }
}

const chip = (hex) => element("span", { className: "chip", style: { background: hex } });
const toggled = (list, item) => (list.includes(item) ? list.filter((other) => other !== item) : [...list, item]);
