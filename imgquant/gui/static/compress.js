// The Compress view.

import { $, Dial, chosen, decibels, element, onChoice, percent, showOnly, whole } from "./dom.js";
import { Layer } from "./layer.js";

const SHEET_HEIGHT = 150; // Tiles are as large as will about fill this.
const LARGEST_TILE = 48;

export class Compress {
  name = "compress";

  constructor(viewer, refresh) {
    this.result = new Layer("compress", viewer, (reply) => showFigures(reply?.facts));
    for (const name of ["codewords", "quality", "colors"]) this[name] = new Dial(`#${name}`, refresh);
    onChoice("method", refresh);
    $("#block").onchange = refresh;
  }

  get kinds() {
    return { file: chosen("method") === "shrink" ? "Small PNG" : "Compressed file (.ivq)" };
  }

  open(place, isNewPhoto) {
    const method = chosen("method");
    const side = +$("#block").value;
    if (isNewPhoto) showFigures();
    showOnly($("#compress"), "method", method);
    const options = {
      blocks: { codewords: this.codewords.value, block: [side, side] },
      quality: { quality: this.quality.value },
      shrink: { quality: this.quality.value, colors: this.colors.value },
    }[method];
    this.result.want(place, { job: method === "shrink" ? "shrink" : "compress", options });
  }
}

function showFigures(facts) {
  const share = facts ? facts.bytes / facts.input_bytes : 0;
  const details = !facts ? [] : [
    ["Original file", `${whole(facts.input_bytes)} bytes`],
    ["Share of the original", percent(share)],
    facts.nominal_bpp !== undefined && ["Before entropy coding", `${facts.nominal_bpp.toFixed(2)} bits per pixel`],
    facts.colors !== undefined && ["Colours", facts.colors === null ? "all kept" : whole(facts.colors)],
    facts.unchanged && ["No smaller file found", "the original is kept"],
    facts.psnr !== undefined && ["PSNR", decibels(facts.psnr)],
  ].filter(Boolean);
  $("#bytes").textContent = facts ? whole(facts.bytes) : "–";
  $("#bpp").textContent = facts ? facts.bpp.toFixed(3) : "–";
  $("#share-of-input").style.width = `${100 * Math.min(share, 1)}%`;
  $("#rate-details").replaceChildren(...details.flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]));
  $("#codebook").hidden = !facts?.codebook;
  if (facts?.codebook) drawTiles(facts.codebook);
}

/** `rgba` holds the tiles one below another. */
function drawTiles({ count, height, width, rgba }) {
  $("#codebook-facts").textContent = `${whole(count)} tile${count > 1 ? "s" : ""} of ${height} × ${width}`;
  const pixels = Uint8ClampedArray.from(atob(rgba), (letter) => letter.charCodeAt(0));
  const column = new OffscreenCanvas(width, count * height);
  column.getContext("2d").putImageData(new ImageData(pixels, width), 0, 0);

  const sheet = $("#tiles");
  const room = Math.round(sheet.clientWidth * devicePixelRatio);
  const gap = Math.round(2 * devicePixelRatio);
  const wanted = Math.min(Math.sqrt((room * SHEET_HEIGHT * devicePixelRatio) / count), LARGEST_TILE * devicePixelRatio);
  const columns = Math.min(Math.round(room / wanted), Math.floor(room / (width + gap)));
  const pitch = (room + gap) / columns;
  const side = Math.floor(pitch - gap);
  Object.assign(sheet, { width: room, height: Math.ceil(Math.ceil(count / columns) * pitch - gap) });
  const context = sheet.getContext("2d");
  context.imageSmoothingEnabled = false;
  for (let tile = 0; tile < count; tile++) {
    const [left, top] = [tile % columns, Math.floor(tile / columns)].map((place) => Math.floor(place * pitch));
    context.drawImage(column, 0, tile * height, width, height, left, top, side, side);
  }
}
