// Shrinks a photograph in the browser: a phone's is several times what the server accepts.
const PHOTO_SIDES = [640, 448, 224]; // tried in turn; a model looks at about the last
const JPEG_QUALITY = 0.9;

// Upright, on white, and at most `side` pixels a side.
function shrunk(picture, side) {
  const scale = Math.min(1, side / Math.max(picture.width, picture.height));
  const [width, height] = [picture.width, picture.height].map((n) => Math.max(1, Math.round(n * scale)));
  const canvas = element("canvas", { width, height });
  const pen = canvas.getContext("2d");
  pen.fillStyle = "white";
  pen.fillRect(0, 0, width, height);
  pen.imageSmoothingQuality = "high";
  pen.drawImage(picture, 0, 0, width, height);
  return canvas;
}

// Gives a `canvas` and its data `url`, of at most `maxBytes` if that can be done.
// It fails if the browser cannot read the file.
async function photoOf(file, maxBytes) {
  const bitmap = await createImageBitmap(file); // this applies the EXIF rotation
  let photo;
  for (const side of PHOTO_SIDES) {
    const canvas = shrunk(bitmap, side);
    photo = { canvas, url: canvas.toDataURL("image/jpeg", JPEG_QUALITY) };
    if (photo.url.length <= maxBytes) break;
  }
  bitmap.close();
  return photo;
}
