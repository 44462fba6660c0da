// Small helpers for the page. Text is only ever set as text, never as markup.

const SVG = "http://www.w3.org/2000/svg";
const TOAST_MILLISECONDS = 9000;
const MAX_TOASTS = 4;
const SPECK_SIZES = [0, 4, 10, 25, 50, 100, 250, 1000, 4000, 9000];

export const $ = (selector, within = document) => within.querySelector(selector);
export const $$ = (selector, within = document) => [...within.querySelectorAll(selector)];
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
export const whole = (number) => number.toLocaleString("en");
export const percent = (share) => (share > 0 && share < 0.0005 ? "<0.1%" : `${(100 * share).toFixed(1)}%`);
export const decibels = (psnr) => (psnr === null ? "exact" : `${psnr.toFixed(1)} dB`);
export const chosen = (name) => $(`input[name=${name}]:checked`).value;

export function choose(name, value) {
  const input = $$(`input[name=${name}]`).find((each) => each.value === String(value));
  if (input) input.checked = true;
}

export function onChoice(name, listener) {
  for (const input of $$(`input[name=${name}]`)) input.addEventListener("change", listener);
}

export function element(tag, { style, ...properties } = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  Object.assign(made.style, style);
  made.append(...children);
  return made;
}

export function icon(name) {
  const [svg, use] = ["svg", "use"].map((tag) => document.createElementNS(SVG, tag));
  use.setAttribute("href", `icons.svg#${name}`);
  svg.setAttribute("aria-hidden", "true");
  svg.append(use);
  return svg;
}

export function iconButton(name, label, onclick) {
  return element("button", { className: "quiet", title: label, ariaLabel: label, onclick }, icon(name));
}

/** Show only those children of `section` whose `data-NAME` lists `value`, or that have none. */
export function showOnly(section, name, value) {
  for (const part of $$(`[data-${name}]`, section)) {
    part.hidden = !part.dataset[name].split(" ").includes(value);
  }
}

/** Bring a slider's filled part, and the figure beside it, up to date. */
export function dress(range) {
  range.style.setProperty("--filled", (range.value - range.min) / (range.max - range.min));
  const output = range.nextElementSibling;
  if (output?.dataset.unit !== undefined) {
    const unit = output.dataset.unit;
    output.value = unit === "px" ? (+range.value ? `${range.value} px` : "off") : range.value + unit;
  }
}

/** The size of the specks to absorb, from a slider whose stops grow ever further apart. */
export function speckSize(range) {
  const size = SPECK_SIZES[range.value];
  range.ariaValueText = range.nextElementSibling.value = size ? `${whole(size)} px` : "off";
  return size;
}

/** A slider and a box for one number. The box takes values between and beyond the slider's. */
export class Dial {
  constructor(selector, onChange) {
    this.range = $(selector);
    this.box = $("input[type=number]", this.range.parentElement);
    this.stops = this.range.dataset.stops?.split(" ").map(Number);
    if (this.stops) Object.assign(this.range, { min: 0, max: this.stops.length - 1 });
    const slide = () => this.set(this.stops?.[this.range.value] ?? +this.range.value);
    slide();
    this.range.addEventListener("input", () => onChange(slide()));
    this.box.addEventListener("change", () => {
      const typed = Math.round(this.box.valueAsNumber);
      onChange(this.set(Number.isNaN(typed) ? this.value : clamp(typed, +this.box.min, +this.box.max)));
    });
  }

  set(value) {
    this.value = this.box.value = this.range.ariaValueText = value;
    this.range.value = this.stops ? this.stops.findLastIndex((stop) => stop <= value) : value;
    dress(this.range);
  }
}

export function toast(text) {
  const shown = element("div", {}, element("p", {}, text), iconButton("close", "Dismiss", () => shown.remove()));
  $("#toasts").replaceChildren(...[...$("#toasts").children, shown].slice(-MAX_TOASTS));
  setTimeout(() => shown.remove(), TOAST_MILLISECONDS);
}

/** Resolves to whether the `dialog` was closed by its button for yes. */
export function agreed(dialog) {
  dialog.returnValue = "no";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes"), { once: true });
  });
}

export function ask(title, text, verb) {
  $("#question h2").textContent = title;
  $("#question p").textContent = text;
  $("#question .primary").textContent = verb;
  return agreed($("#question"));
}

export const sentence = (text) => text[0].toUpperCase() + text.slice(1) + (text.endsWith(".") ? "" : ".");
