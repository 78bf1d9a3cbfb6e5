// Ticks in the table choose what "more like" and the label buttons act on.

const form = document.getElementById("chosen");
const ticked = () => new FormData(form).getAll("like");

if (form) {
  const moreLike = document.getElementById("more-like");
  const scope = document.getElementById("scope");
  const everything = scope?.textContent;
  form.addEventListener("change", () => {
    const count = ticked().length;
    moreLike.disabled = !count;
    if (scope) scope.textContent = count ? `Label the ${count} ticked as` : everything;
  });
  moreLike.addEventListener("click", () => {
    location.search = new URLSearchParams([["view", "grid"], ...ticked().map((id) => ["like", id])]);
  });
}
