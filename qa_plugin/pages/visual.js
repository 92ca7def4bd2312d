// What the form asks of a model that looks at an image, and where each hop looked.
const BYTES_BESIDE_IMAGE = 3000;
const BLACK = [0, 0, 0];
const AMBER = [255, 170, 0];
let photo = null; // of `photoOf`
let choice = 0; // counts the files chosen, since an earlier one may be the slower to shrink
let askWhenReady = false;

async function choosePhoto() {
  const [file] = byId("image").files;
  const own = ++choice;
  cancel();
  photo = null;
  byId("preview").hidden = true;
  for (const id of ["error", "result", "map", "status"]) byId(id).replaceChildren();
  const made = file && (await photoOf(file, MAX_BYTES - BYTES_BESIDE_IMAGE).catch(() => null));
  if (own !== choice) return;
  if (made) {
    photo = made;
    Object.assign(byId("preview"), { src: photo.url, hidden: false });
    if (askWhenReady) byId("form").requestSubmit();
  } else if (file) {
    byId("image").value = "";
    byId("error").textContent = `This browser cannot read ${file.name} as an image. Save it as JPEG or PNG.`;
  }
  askWhenReady = false;
}

function takeFiles(event, files) {
  if (!files?.length) return;
  event.preventDefault();
  const first = new DataTransfer();
  first.items.add(files[0]);
  byId("image").files = first.files;
  choosePhoto();
}

const requestOf = (question) => ({ question, image: photo.url, explain: true });

// A pixel for each region, of one colour. `opacity` takes its weight as a share of the largest.
function layerOf(weights, colour, opacity) {
  const most = Math.max(...weights.flat());
  const pixels = new ImageData(weights[0].length, weights.length);
  weights.flat().forEach((weight, i) => pixels.data.set([...colour, 255 * opacity(weight / most)], 4 * i));
  const canvas = element("canvas", { width: pixels.width, height: pixels.height });
  canvas.getContext("2d").putImageData(pixels, 0, 0);
  return canvas;
}

// `weights` has a list for each row of regions. Shade alone would not show on a dark object.
function photoUnder(weights) {
  const shade = layerOf(weights, BLACK, (share) => 0.6 * (1 - share));
  const glow = layerOf(weights, AMBER, (share) => 0.55 * share);
  const { width, height } = photo.canvas;
  const scale = PHOTO_SIDES[0] / Math.max(width, height); // a small image is enlarged
  const canvas = element("canvas", { width: Math.ceil(width * scale), height: Math.ceil(height * scale) });
  for (const layer of [photo.canvas, shade, glow]) canvas.getContext("2d").drawImage(layer, 0, 0, canvas.width, canvas.height);
  return canvas;
}

function strongestRegion(weights) {
  const most = Math.max(...weights.flat());
  const row = weights.findIndex((own) => own.includes(most));
  const third = (i, names) => names[Math.floor((3 * (i + 0.5)) / weights.length)];
  const place = `${third(row, ["top", "middle", "bottom"])} ${third(weights[row].indexOf(most), ["left", "centre", "right"])}`;
  return `strongest at the ${place.replace("middle centre", "centre")} (${Math.round(100 * most)}%)`;
}

function hopFigure(weights, i) {
  const canvas = Object.assign(photoUnder(weights), { role: "img", ariaLabel: `The attention of hop ${i + 1}` });
  return element("figure", {}, canvas, element("figcaption", { className: "note" }, `Hop ${i + 1}: ${strongestRegion(weights)}`));
}

function showResult(request, result) {
  const hops = result.explanation?.hops ?? [];
  if (hops.length) {
    byId("map").replaceChildren(
      element("h3", {}, "Where the model looked"),
      element("div", { id: "hops" }, hops.map(hopFigure)),
      note("Each hop spreads its attention over a grid of regions. The more a region glows, the more it got."),
    );
  }
  showRanked(request, result);
}

byId("map").ariaLabel = "Where the model looked";
byId("image").addEventListener("change", choosePhoto);
document.addEventListener("paste", (event) => takeFiles(event, event.clipboardData.files));
document.addEventListener("drop", (event) => takeFiles(event, event.dataTransfer.files));
document.addEventListener("dragover", (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
// A question that is asked while the photograph is being shrunk waits for it.
byId("form").addEventListener("submit", (event) => {
  if (photo) return;
  event.preventDefault();
  event.stopImmediatePropagation();
  askWhenReady = true;
});
addEventListener("load", () => {
  TROUBLES[413] = "Even a small copy of this image is too large for the server. Raise its --max-bytes.";
  if (byId("image").files.length && !choice) choosePhoto(); // some browsers keep it over a reload
});
