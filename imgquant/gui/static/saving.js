// The command that is shown, and saving by it.

import { call } from "./api.js";
import { $, ask, element, icon, sentence, toast, whole } from "./dom.js";

const POLL_MILLISECONDS = 120;
const LONGEST_ROOT = 3; // As in C:\, which is not worth folding.
const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

export class Saving {
  #commands = {};
  #isCurrent = false;
  #isRunning = false;

  /** `describe()` gives what the picture on the stage was asked for with. */
  constructor(folder, describe) {
    this.folder = folder;
    $("#kind").onchange = () => this.#render();
    $("#save").onclick = () => this.#save({ ...describe(), kind: $("#kind").value, force: false });
    $("#stop").onclick = () => {
      $("#stop").disabled = true;
      call("DELETE", "saving").catch((error) => toast(error.message));
    };
    $("#copy").onclick = async () => {
      await navigator.clipboard.writeText($("#command").textContent);
      $("#copy span").textContent = "Copied";
      setTimeout(() => ($("#copy span").textContent = "Copy"), 1500);
    };
    call("GET", "saving").then((state) => state?.running && this.#watch(state)); // After a reload.
  }

  /** `kinds` gives the title of each thing that the view can save. */
  offer(kinds) {
    const kept = $("#kind").value;
    $("#kind").replaceChildren(...Object.entries(kinds).map(([kind, title]) => new Option(title, kind, false, kind === kept)));
    if (!this.#isRunning) $("#saved").hidden = true;
  }

  /** The commands are not `current` while a newer picture is on its way. */
  setCommands(commands, isCurrent) {
    this.#commands = commands;
    this.#isCurrent = isCurrent;
    this.#render();
  }

  #render() {
    const command = this.#commands[$("#kind").value] ?? "";
    $("#command").replaceChildren(...inWords(command, this.folder.path));
    $("#command").title = command;
    $("#copy").disabled = !command || !this.#isCurrent;
    $("#save").disabled = !command || !this.#isCurrent || this.#isRunning;
    $("#save").textContent = ["folder", "objects"].includes($("#kind").value) ? "Run" : "Save";
  }

  async #save(asked) {
    const state = await this.#watch(call("POST", "saving", asked));
    if (state?.in_the_way && !state.stopped && !asked.force) {
      const text = `${state.in_the_way}. It will be replaced, and so will any other results that are in the way.`;
      if (await ask("Replace earlier results?", text, "Replace")) await this.#save({ ...asked, force: true });
    }
  }

  async #watch(started) {
    this.#isRunning = true;
    $("#stop").disabled = false;
    this.#render();
    try {
      let state = await started;
      for (; state.running; state = await call("GET", "saving")) {
        this.#report(state);
        await pause(POLL_MILLISECONDS);
      }
      this.#report(state);
      return state;
    } catch (error) {
      $("#saved").hidden = true;
      toast(sentence(error.message));
    } finally {
      this.#isRunning = false;
      this.#render();
    }
  }

  #report(state) {
    const { running, done, total, files } = state;
    const failures = [state.error, state.in_the_way, ...state.failures, ...state.remarks].filter(Boolean);
    const isBatch = total > 1 && state.stage !== "learn";
    $("#saved").hidden = !running && state.in_the_way !== null && !isBatch;
    $("#saved").dataset.running = running;
    $("#saved-text").textContent = this.#summary(state, isBatch);
    $("#stop").hidden = !(running && isBatch);
    $("#progress").hidden = !running;
    if (isBatch) Object.assign($("#progress"), { max: total, value: done });
    else $("#progress").removeAttribute("value");
    $("#downloads").replaceChildren(...(running ? [] : files).map((name) => element("li", {}, element(
      "a", { href: `api/saved/${encodeURIComponent(name)}`, download: name, title: `Download ${name}` },
      icon("download"), element("span", {}, name),
    ))));
    $("#failures").replaceChildren(...failures.map((text) => element("li", {}, text)));
  }

  #summary({ running, stage, done, total, failed, stopped, error }, isBatch) {
    const tally = `${whole(done)} of ${whole(total)} photos`;
    if (running) return isBatch ? tally : stage === "learn" ? "Learning…" : "Saving at full size…";
    if (stopped) return `Stopped after ${tally}. Run again to go on.`;
    if (error || failed === total) return "Not saved";
    const photos = isBatch ? `${whole(total - failed)} photos saved` : "Saved";
    return `${photos} in ${this.folder.results}${failed ? `; ${whole(failed)} failed` : ""}`;
  }
}

/** The `folder`'s path is folded away, but is there for whoever selects or copies the text. */
function inWords(command, folder) {
  const joined = (parts, between) => parts.flatMap((part, index) => (index ? [between(), part] : [part]));
  const folded = () => element("span", { className: "folded" }, folder);
  const marked = folder.length > LONGEST_ROOT ? command.replaceAll(folder, "\0") : command;
  const words = command ? marked.split(" ") : [];
  return joined(words.map((word) => element("span", {}, ...joined(word.split("\0"), folded))), () => " ");
}
