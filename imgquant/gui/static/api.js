// Talking to imgquant. Addresses are relative, so they all carry the token in the page's own.

const GONE = "imgquant has stopped. Start it again, and open the address that it prints.";

/** A refusal. If it has a `question`, the same request will work with the user's consent. */
export class Refusal extends Error {
  constructor({ error, question }) {
    super(error ?? question);
    this.question = question;
  }
}

export async function request(method, path, body, signal) {
  const sent = body === undefined || body instanceof Blob ? body : JSON.stringify(body);
  const response = await fetch(`api/${path}`, { method, body: sent, signal }).catch((error) => {
    throw signal?.aborted ? error : new Refusal({ error: GONE });
  });
  if (!response.ok) throw new Refusal(await response.json().catch(() => ({ error: GONE })));
  return response;
}

export const call = async (...details) => (await request(...details)).json();

/** A view's reply, with each of its `windows` drawn on a `canvas` of its own. */
export async function fetchView(view, asked, signal) {
  const bytes = new Uint8Array(await (await request("POST", `views/${view}`, asked, signal)).arrayBuffer());
  let at = bytes.indexOf("\n".charCodeAt(0)) + 1;
  const reply = JSON.parse(new TextDecoder().decode(bytes.subarray(0, at)));
  for (const part of reply.windows) {
    const pixels = new Uint8ClampedArray(bytes.buffer, at, 4 * part.columns * part.rows);
    part.canvas = new OffscreenCanvas(part.columns, part.rows);
    part.canvas.getContext("2d").putImageData(new ImageData(pixels, part.columns), 0, 0);
    at += pixels.length;
  }
  return reply;
}
