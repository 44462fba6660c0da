// The strip of photos. Only those in sight are in the page, however many the folder has.

import { request } from "./api.js";
import { $, clamp, element } from "./dom.js";

const ITEM_HEIGHT = 92;

export class Strip {
  names = [];
  selected = 0;
  #marked = new Set();
  #items = new Map();
  #isLoading = false;

  constructor(onSelect) {
    this.onSelect = onSelect;
    this.list = $("#strip");
    this.list.addEventListener("scroll", () => this.#render());
    new ResizeObserver(() => this.#render()).observe(this.list);
    this.list.addEventListener("keydown", (event) => {
      const moves = { ArrowUp: -1, ArrowDown: 1, PageUp: -8, PageDown: 8, Home: -Infinity, End: Infinity };
      if (!(event.key in moves) || !this.names.length) return;
      event.preventDefault();
      this.onSelect(clamp(this.selected + moves[event.key], 0, this.names.length - 1));
    });
  }

  setNames(names) {
    this.names = names;
    $("#strip-items").style.height = `${names.length * ITEM_HEIGHT}px`;
    this.#render();
  }

  /** Put a dot on the photos that have strokes. */
  setMarked(numbers) {
    this.#marked = new Set(numbers);
    this.#render();
  }

  select(number) {
    const { list } = this;
    this.selected = number;
    list.scrollTop = clamp(list.scrollTop, (number + 1) * ITEM_HEIGHT - list.clientHeight + 8, number * ITEM_HEIGHT);
    list.setAttribute("aria-activedescendant", `photo-${number}`);
    this.#render();
  }

  #render() {
    const { scrollTop, clientHeight } = this.list;
    const first = Math.floor(scrollTop / ITEM_HEIGHT);
    const end = Math.min(Math.ceil((scrollTop + clientHeight) / ITEM_HEIGHT), this.names.length);
    for (const [number, item] of this.#items) {
      if (number < first || number >= end) {
        item.remove();
        this.#items.delete(number);
      }
    }
    for (let number = first; number < end; number++) {
      const item = this.#items.get(number) ?? this.#add(number);
      item.ariaSelected = number === this.selected;
      item.classList.toggle("marked", this.#marked.has(number));
    }
    this.#loadThumbnails();
  }

  #add(number) {
    const name = this.names[number];
    const item = element("div", {
      id: `photo-${number}`, role: "option", title: name, className: "waiting",
      ariaPosInSet: number + 1, ariaSetSize: this.names.length,
      style: { top: `${number * ITEM_HEIGHT}px` }, onclick: () => this.onSelect(number),
    }, element("canvas"), element("span", {}, name.split("/").at(-1)));
    $("#strip-items").append(item);
    this.#items.set(number, item);
    return item;
  }

  /** One at a time: a browser makes only a few requests at once, and the picture needs those. */
  async #loadThumbnails() {
    const next = [...this.#items].find(([, item]) => item.classList.contains("waiting"));
    if (this.#isLoading || !next) return;
    const [number, item] = next;
    this.#isLoading = true;
    try {
      const image = await createImageBitmap(await (await request("GET", `thumbnails/${number}`)).blob());
      const canvas = Object.assign($("canvas", item), { width: image.width, height: image.height });
      canvas.getContext("2d").drawImage(image, 0, 0);
    } catch {
      item.classList.add("unreadable"); // Choosing it tells why.
    }
    item.classList.remove("waiting");
    this.#isLoading = false;
    this.#loadThumbnails();
  }
}
