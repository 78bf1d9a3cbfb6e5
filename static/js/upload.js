// Send files of any size and number as a series of modest requests, then open the preview.

import { post } from "./server.js";

const REQUEST_BYTES = 32 * 2 ** 20;
const REQUEST_PIECES = 80;

const form = document.getElementById("upload");
const drop = document.getElementById("drop");
const trouble = document.getElementById("trouble");
const progress = form.querySelector("progress");
let chosen = []; // Of { name, file }.

function choose(files) {
  chosen = files;
  form.send.disabled = !files.length;
  document.getElementById("chosen").textContent =
    files.length === 1 ? files[0].name : `${files.length.toLocaleString("en")} files`;
}

async function filesUnder(entry) {
  if (entry.isFile) {
    return [{ name: entry.fullPath.slice(1), file: await new Promise((...done) => entry.file(...done)) }];
  }
  const reader = entry.createReader();
  const found = [];
  // A folder gives up its entries a hundred at a time.
  for (let some; (some = await new Promise((...done) => reader.readEntries(...done))).length; ) {
    found.push(await Promise.all(some.map(filesUnder)));
  }
  return found.flat(2);
}

function* requests(files) {
  let body = new FormData();
  let bytes = 0;
  for (const { name, file } of files) {
    for (let offset = 0; offset < Math.max(file.size, 1); offset += REQUEST_BYTES) {
      const piece = file.slice(offset, offset + REQUEST_BYTES);
      body.append("name", name);
      body.append("offset", offset);
      body.append("piece", piece);
      bytes += piece.size;
      if (bytes >= REQUEST_BYTES || body.getAll("name").length >= REQUEST_PIECES) {
        yield { body, bytes };
        [body, bytes] = [new FormData(), 0];
      }
    }
  }
  yield { body, bytes };
}

async function send() {
  const files = [
    ...chosen.map(({ name, file }) => ({ name: `input/${name}`, file })),
    ...[...form.catalogue.files].map((file) => ({ name: `catalogue/${file.name}`, file })),
  ];
  Object.assign(progress, { value: 0, max: files.reduce((sum, { file }) => sum + file.size, 1) });
  const urls = await post(location.pathname, {});
  for (const { body, bytes } of requests(files)) {
    await post(urls.pieces, body);
    progress.value += bytes;
  }
  location.assign(urls.preview + location.search);
}

for (const button of form.querySelectorAll("[data-opens]")) {
  const input = form.elements[button.dataset.opens];
  button.addEventListener("click", () => input.click());
  input.addEventListener("change", () =>
    choose([...input.files].map((file) => ({ name: file.webkitRelativePath || file.name, file }))),
  );
}
drop.addEventListener("dragover", (event) => {
  event.preventDefault();
  drop.classList.add("over");
});
drop.addEventListener("dragleave", () => drop.classList.remove("over"));
drop.addEventListener("drop", async (event) => {
  event.preventDefault();
  drop.classList.remove("over");
  const entries = [...event.dataTransfer.items].map((item) => item.webkitGetAsEntry()).filter(Boolean);
  choose((await Promise.all(entries.map(filesUnder))).flat());
});
form.addEventListener("submit", async (event) => {
  event.preventDefault();
  [form.send.disabled, progress.hidden, trouble.hidden] = [true, false, true];
  await send().catch((error) => Object.assign(trouble, { hidden: false, textContent: error.message }));
  [form.send.disabled, progress.hidden] = [false, true];
});
