// The page: which photo and view are open, and the state that the stage is in.

import { call } from "./api.js";
import { Compress } from "./compress.js";
import { $, $$, choose, chosen, dress, icon, onChoice, sentence, toast, whole } from "./dom.js";
import { Saving } from "./saving.js";
import { Segment } from "./segment.js";
import { Strip } from "./strip.js";
import { Teach } from "./teach.js";
import { Viewer } from "./viewer.js";

const PATIENCE_MILLISECONDS = 250; // Anything quicker needs no sign that it is under way.
const STATUS_MILLISECONDS = 700;
const COMPILING = "Compiling for this computer, on first use only…";

for (const holder of $$("[data-icon]")) holder.prepend(icon(holder.dataset.icon));
for (const range of $$("[type=range]")) {
  dress(range);
  range.addEventListener("input", () => dress(range));
}

const folder = await call("GET", "folder");
const viewer = new Viewer(showState);
const strip = new Strip(openPhoto);
const saving = new Saving(folder, () => ({ view: view.name, ...view.result.shown }));
const views = Object.fromEntries([Segment, Teach, Compress].map((View) => {
  const made = new View(viewer, () => refresh(), strip);
  return [made.name, made];
}));
const shows = { segment: "wipe", teach: "result", compress: "wipe" };
let view = null;
let place = null;
let offered = null;
let waiting = null;

function refresh(isNewPhoto = false) {
  if (JSON.stringify(view.kinds) !== offered) saving.offer(view.kinds);
  offered = JSON.stringify(view.kinds);
  if (place) {
    view.open(place, isNewPhoto);
    history.replaceState(null, "", `#${view.name}/${place.photo + 1}`);
  }
  viewer.draw();
  showState();
}

function openView() {
  if (view) shows[view.name] = chosen("show");
  view?.result.clear();
  view?.above?.clear();
  viewer.scene = view = views[chosen("view")];
  choose("show", shows[view.name]);
  document.body.dataset.view = view.name;
  for (const name in views) $(`#${name}`).hidden = name !== view.name;
  view.enter?.();
  refresh(true);
}

function openPhoto(photo) {
  if (photo === place?.photo && !viewer.original.error) return;
  place = { photo, frame: 0 };
  $("#frame").value = 1;
  $("#photo-name").textContent = folder.photos[photo];
  document.title = `${folder.photos[photo]} – imgquant`;
  strip.select(photo);
  viewer.original.want(place);
  if (view) refresh(true);
  viewer.setSize(null);
}

function showState() {
  if (!view) return;
  const { original } = viewer;
  const parts = [view, original, view.result, view.above];
  const isBusy = parts.some((part) => part?.isBusy);
  $("#stage").ariaBusy = isBusy || parts.some((part) => part?.isFetching);
  $("#stage").dataset.outdated = isBusy;
  if (isBusy) {
    waiting ??= watchWork();
  } else {
    waiting?.abort();
    waiting = null;
    document.body.classList.remove("slow");
  }
  if (!document.body.classList.contains("slow")) setStatus(view.remark);

  const failure = view.result.error ?? view.above?.error;
  const [title, text] = !place ? ["No photos here yet", "Drop some on this page, or choose Add."]
    : original.error ? ["This file cannot be shown", sentence(original.error)]
    : failure ? ["There is no result", sentence(failure)] : [];
  $("#notice").hidden = !title;
  $("#notice h2").textContent = title;
  $("#notice p").textContent = text;
  $("#stage").classList.toggle("empty", !original.overview);

  const { width, height, kind, frames = 1 } = original.reply?.photo ?? {};
  $("#photo-facts").textContent = kind ? `${whole(width)} × ${whole(height)} · ${kind}` : "";
  $("#frames").hidden = frames === 1;
  $("#frame").max = frames;
  $("#frame-number").value = `${$("#frame").value} of ${frames}`;
  dress($("#frame"));
  saving.setCommands(view.result.reply?.commands ?? {}, !view.isBusy && !view.result.isBusy);
}

/** Say that work is under way, and why it is slow, until the controller is aborted. */
function watchWork() {
  const watching = new AbortController();
  const look = async (isFirst) => {
    const status = isFirst ? {} : await call("GET", "status").catch(() => ({}));
    if (watching.signal.aborted) return;
    document.body.classList.add("slow");
    setStatus(status.compiling ? COMPILING : "Working…");
    setTimeout(() => watching.signal.aborted || look(false), STATUS_MILLISECONDS);
  };
  setTimeout(look, PATIENCE_MILLISECONDS, true);
  return watching;
}

function setStatus(text = "") {
  $("#status").hidden = !text;
  if ($("#status").textContent !== text) $("#status").textContent = text;
}

async function addPhotos(files) {
  let first = null;
  for (const file of files) {
    try {
      if (file.size > folder.max_bytes) {
        throw new Error(`it is over the limit of ${folder.max_bytes / 1e6} MB; open its folder with imgquant gui instead`);
      }
      await file.slice(0, 1).arrayBuffer().catch(() => {
        throw new Error("it is a folder, or cannot be read");
      });
      const { number, photos } = await call("POST", `photos?name=${encodeURIComponent(file.name)}`, file);
      strip.setNames((folder.photos = photos));
      if (first === null) openPhoto((first = number));
    } catch (error) {
      toast(`${file.name}: ${error.message}`);
    }
  }
}

onChoice("view", openView);
$("#frame").addEventListener("input", ({ target }) => {
  place = { ...place, frame: target.value - 1 };
  viewer.original.want(place);
  refresh();
});
$("#add-photos").onclick = () => $("#files").click();
$("#files").onchange = ({ target }) => {
  addPhotos([...target.files]);
  target.value = "";
};
addEventListener("dragover", (event) => {
  event.preventDefault();
  $("#drop").hidden = !event.dataTransfer.types.includes("Files");
});
$("#drop").addEventListener("dragleave", () => ($("#drop").hidden = true));
addEventListener("drop", (event) => {
  event.preventDefault();
  $("#drop").hidden = true;
  addPhotos([...event.dataTransfer.files]);
});

const [viewName, number] = location.hash.slice(1).split("/");
strip.setNames(folder.photos);
choose("view", viewName);
if (folder.photos.length) openPhoto(folder.photos[number - 1] === undefined ? 0 : number - 1);
openView();
