// The Teach view.

import { call } from "./api.js";
import { $, $$, agreed, ask, choose, chosen, clamp, dress, element, iconButton, onChoice, percent, sentence, speckSize, toast, whole } from "./dom.js";
import { Layer } from "./layer.js";

const SHORTEST_RULER = 4; // On the screen. Anything less was a click.
const TOOL_KEYS = { b: "brush", e: "eraser", m: "move" };
const UNITS = { um: "µm" };

export class Teach {
  name = "teach";
  kinds = {
    folder: "All photos, with areas", objects: "All photos, with objects",
    photo: "This photo, with both", classes: "Classes file",
  };
  #lesson = { classes: [], uses: {} };
  #active = null;
  #detail = "quick";
  #queue = Promise.resolve();
  #waiting = 0;
  #strokes = []; // Drawn here until the layer of strokes holds them.
  #revision = 0;
  #ruler = null;

  constructor(viewer, refresh, strip) {
    Object.assign(this, { viewer, refresh, strip });
    this.result = new Layer("teach", viewer, (reply, { settings }) => {
      this.#showFigures();
      if (!reply?.facts.is_quick || this.isBusy || this.result.isBusy) return;
      this.#detail = "fine";
      this.result.refine({ ...settings, detail: this.#detail });
    });
    this.above = new Layer("strokes", viewer, (_, { settings }) => {
      this.#strokes = this.#strokes.filter((stroke) => !(stroke.revision <= settings.revision));
    });
    $("#opacity").addEventListener("input", () => viewer.draw());
    $("#teach-specks").addEventListener("input", refresh);
    $("#undo").onclick = () => this.#undo();
    $("#add-class").onclick = () => this.#addClass();
    $("#background-class").onchange = ({ target }) => this.#send("background", { number: +target.value || null });
    $("#scale").onchange = ({ target }) => this.#send("scale", { scale: target.value.trim() || null });
    $("#ruler").onclick = () => this.#setMeasuring(!this.#isMeasuring);
    $("#measure").onclick = () => {
      this.#detail = "full";
      refresh();
    };
    onChoice("tool", () => this.#setMeasuring(false));
    viewer.canvas.addEventListener("pointermove", (event) => this.#moveCursor(event));
    viewer.canvas.addEventListener("pointerleave", () => ($("#cursor").hidden = true));
    addEventListener("keydown", (event) => viewer.scene === this && this.#press(event));
  }

  get opacity() {
    return $("#opacity").value / 100;
  }

  // The photo's own colours would mix with the classes'.
  get greyness() {
    return this.result.reply?.facts.rows ? Math.min(2 * this.opacity, 0.8) : 0;
  }

  get isBusy() {
    return this.#waiting > 0;
  }

  get remark() {
    if (this.#isMeasuring) return "Drag along something whose length you know";
    if (this.place?.frame) return "Strokes go on the first frame";
    if (this.result.reply && !this.result.reply.facts.rows) return "Paint a stroke or two for each class";
    return this.result.reply?.facts.is_preview ? "Preview, at reduced size" : undefined;
  }

  get #isMeasuring() {
    return $("#ruler").ariaPressed === "true";
  }

  enter() {
    this.#setMeasuring(false);
    this.#send("survey").then(() => this.#lesson.problems?.forEach((problem) => toast(problem)));
  }

  open(place, isNewPhoto) {
    if (isNewPhoto) this.#detail = "quick";
    this.place = place;
    this.above.want(place, { revision: this.#revision });
    this.result.want(place, { detail: this.#detail, options: { min_size: speckSize($("#teach-specks")) } });
    if (isNewPhoto) this.#showFigures();
  }

  /** Changes go one at a time and in order, and none is dropped. */
  #send(action, details = {}, stroke = {}) {
    const attempt = async (force) => {
      try {
        this.#lesson = await call("POST", `lesson/${action}`, "force" in details ? { ...details, force } : details);
      } catch (error) {
        const [title, verb] = action === "remove" ? ["Remove this class?", "Remove"] : ["Replace these examples?", "Replace"];
        if (!error.question) toast(sentence(error.message));
        else if (await ask(title, error.question, verb)) await attempt(true);
      }
    };
    this.#waiting++;
    this.viewer.onState();
    return (this.#queue = this.#queue.then(async () => {
      await attempt(false);
      stroke.revision = ++this.#revision;
      this.#waiting--;
      if (["paint", "undo", "remove"].includes(action)) this.#detail = "quick";
      this.#showLesson();
      if (this.viewer.scene === this) this.refresh();
    }));
  }

  async #undo() {
    await this.#queue;
    const photo = this.#lesson.undo ?? null;
    if (photo === null) return;
    if (photo !== this.place.photo) this.strip.onSelect(photo); // So that it is seen to happen.
    this.#send("undo");
  }

  async #addClass() {
    const before = this.#lesson.classes.map(({ number }) => number);
    await this.#send("add");
    const added = this.#lesson.classes.find(({ number }) => !before.includes(number));
    if (!added) return;
    this.#activate(added.number);
    $(`#classes [data-number="${added.number}"] [type=text]`).select();
  }

  #activate(number) {
    this.#active = number;
    choose("class", number);
    choose("tool", "brush");
    this.#setMeasuring(false);
  }

  #setMeasuring(isOn) {
    $("#ruler").ariaPressed = isOn;
    $("#stage").dataset.tool = isOn ? "ruler" : chosen("tool");
    this.viewer.onState();
  }

  #press(event) {
    if (event.target.matches("[type=text], [type=number], select") || $("dialog[open]")) return;
    const key = event.key.toLowerCase();
    if (event.ctrlKey || event.metaKey) {
      if (key === "z" && !event.shiftKey) {
        event.preventDefault();
        this.#undo();
      }
    } else if (key in TOOL_KEYS || key === "escape") {
      choose("tool", TOOL_KEYS[key]);
      this.#setMeasuring(false);
    } else if (key === "[" || key === "]") {
      $("#brush").stepUp(key === "]" ? 2 : -2);
      dress($("#brush"));
    }
  }

  #moveCursor(event) {
    const [left, top] = this.viewer.onStage(event);
    $("#cursor").hidden = this.viewer.scene !== this || !["brush", "eraser"].includes($("#stage").dataset.tool);
    Object.assign($("#cursor").style, { left: `${left}px`, top: `${top}px`, width: `${$("#brush").value}px` });
  }

  drag(start) {
    const { viewer } = this;
    if (this.#isMeasuring) {
      const inside = ([x, y]) => [clamp(x, 0, viewer.size.width), clamp(y, 0, viewer.size.height)];
      const line = (this.#ruler = [inside(start), inside(start)]);
      return { move: (point) => (line[1] = inside(point)), end: () => this.#askLength(line) };
    }
    const number = chosen("tool") === "eraser" ? 0 : this.#active;
    if (chosen("tool") === "move" || number === null || this.place.frame) return null;
    const details = { photo: this.place.photo, points: [start], width: Math.max(1, $("#brush").value / viewer.scale), number };
    const stroke = { ...details, color: this.#lesson.classes.find((each) => each.number === number)?.color ?? "#ffffffb0" };
    this.#strokes.push(stroke);
    viewer.draw();
    return {
      move: (point) => stroke.points.push(point),
      end: () => this.#send("paint", { ...details, force: false }, stroke),
    };
  }

  async #askLength([from, to]) {
    const pixels = Math.hypot(to[0] - from[0], to[1] - from[1]);
    if (pixels * this.viewer.scale >= SHORTEST_RULER) {
      $("#length-pixels").textContent = `It is ${pixels.toFixed(1)} pixels long. The scale applies to every photo in the folder.`;
      if (await agreed($("#length-dialog"))) {
        this.#send("scale", { scale: `${+($("#length").valueAsNumber / pixels).toPrecision(5)}${$("#unit").value}` });
      }
      this.#setMeasuring(false);
    }
    this.#ruler = null;
    this.viewer.draw();
  }

  decorate(context) {
    const trace = (points, width, color) => {
      Object.assign(context, { lineWidth: width, strokeStyle: color, lineCap: "round", lineJoin: "round" });
      context.beginPath();
      context.moveTo(points[0][0] - 0.01, points[0][1]); // A line of no length is not drawn.
      for (const point of points) context.lineTo(...point);
      context.stroke();
    };
    for (const { photo, points, width, color } of this.#strokes) {
      if (photo === this.place.photo) trace(points, width, color);
    }
    for (const [width, color] of this.#ruler ? [[4, "#000"], [2, "#fff"]] : []) {
      trace(this.#ruler, width / this.viewer.scale, color);
      for (const end of this.#ruler) trace([end], (width + 5) / this.viewer.scale, color);
    }
  }

  #showLesson() {
    const { classes, background, scale, marked = [], undo = null } = this.#lesson;
    if (!classes.some(({ number }) => number === this.#active)) this.#active = classes[0]?.number ?? null;
    // Rows are kept, so that typing in one is never interrupted.
    const rows = classes.map((each) => $(`#classes [data-number="${each.number}"]`) ?? this.#row(each));
    for (const row of $$("#classes li")) if (!rows.includes(row)) row.remove();
    classes.forEach(({ name }, index) => {
      const row = rows[index];
      if (!row.isConnected) $("#classes").insertBefore(row, $("#classes").children[index] ?? null);
      if (!$("[type=text]", row).dataset.isEdited) $("[type=text]", row).value = name;
      $("[type=radio]", row).ariaLabel = `Paint ${name}`;
      $("button", row).ariaLabel = $("button", row).title = `Remove ${name}`;
    });
    choose("class", this.#active);
    const choices = classes.map(({ number, name }) => new Option(name, number, false, number === background));
    $("#background-class").replaceChildren(new Option("None", ""), ...choices);
    if (document.activeElement !== $("#scale")) $("#scale").value = scale ?? "";
    $("#undo").disabled = undo === null;
    this.strip.setMarked(marked);
    this.#showFigures();
  }

  #row({ number, color }) {
    const name = element("input", {
      type: "text", ariaLabel: `Name of class ${number}`, maxLength: 60, spellcheck: false,
      oninput: () => (name.dataset.isEdited = "yes"),
      onchange: () => {
        delete name.dataset.isEdited;
        this.#send("rename", { number, name: name.value });
      },
    });
    const row = element("li", { onclick: ({ target }) => target.closest("button") || this.#activate(number) },
      element("input", { type: "radio", name: "class", value: number, style: { color } }),
      name, element("b", { className: "figures" }),
      iconButton("close", "Remove", () => this.#send("remove", { number, force: false })),
      element("small", { className: "figures" }));
    row.dataset.number = number;
    return row;
  }

  #showFigures() {
    const { rows, is_preview: isPreview = false, is_quick: isQuick } = this.result.reply?.facts ?? {};
    for (const item of $$("#classes li")) {
      const number = +item.dataset.number;
      const { share, area, unit, correct = null } = rows?.find((row) => row.number === number) ?? {};
      const uses = this.#lesson.uses[number];
      const notes = [
        share === null && "Background",
        area !== undefined && formatArea(area, unit),
        share !== null && correct !== null && `${Math.round(100 * correct)}% right when tested`,
      ].filter(Boolean);
      $("b", item).textContent = share === undefined || share === null ? "" : percent(share);
      const marks = uses ? `Marked in ${uses} photo${uses > 1 ? "s" : ""}` : "No strokes yet";
      $("small", item).textContent = notes.join(" · ") || (isQuick && uses ? "Testing…" : marks);
    }
    $("#measure").hidden = !isPreview;
    $("#teach-hint").hidden = !this.result.reply;
    $("#teach-hint").textContent = !rows ? "The result appears once two classes have strokes."
      : isPreview ? "This is a preview, so it has no shares or areas."
      : "Shares and areas are of the full image. Paint over any mistake to correct it.";
  }
}

function formatArea(area, unit) {
  if (unit === "px") return `${whole(area)} px`;
  return `${area.toLocaleString("en", { maximumSignificantDigits: 4 })} ${UNITS[unit] ?? unit}²`;
}
