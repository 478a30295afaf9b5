// Filters, links to rows, keys and copying.

const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const [search, suite, level, basis, noMatch] = ["search", "suite", "level", "basis", "no-match"].map((name) =>
  document.getElementById(`page:${name}`),
);
const chips = all(".toolbar [data-status]");
const scenarios = all(".scenario").map((row) => ({
  row,
  text: all(":scope > summary, pre:not(.issue pre)", row)
    .map((part) => part.textContent.toLowerCase())
    .join("\n"),
}));
let status = "";

function filter() {
  const words = search.value.toLowerCase().split(/\s+/);
  for (const chip of chips) chip.ariaPressed = String(chip.dataset.status === status);
  for (const { row, text } of scenarios) {
    row.hidden = !(
      ["", ...row.dataset.status.split(" ")].includes(status) &&
      ["", row.dataset.level].includes(level.value) &&
      ["", row.dataset.basis].includes(basis.value) &&
      ["", row.parentElement.dataset.suite].includes(suite.value) &&
      words.every((word) => text.includes(word))
    );
  }
  for (const section of all(".suite")) section.hidden = !section.querySelector(".scenario:not([hidden])");
  noMatch.hidden = scenarios.some(({ row }) => !row.hidden);
}

function reveal(hash) {
  const row = all(".row").find(({ id }) => hash === `#${id}` || hash === `#${encodeURIComponent(id)}`);
  if (!row) return;
  if (row.hidden) {
    status = search.value = suite.value = level.value = basis.value = "";
    filter();
  }
  row.open = true;
  row.querySelector("summary").focus({ preventScroll: true });
  row.scrollIntoView();
}

function moveFocus(step) {
  const rows = all(".row:not([hidden])");
  const current = rows.indexOf(document.activeElement.closest(".row"));
  rows[current === -1 ? 0 : current + step]?.querySelector("summary").focus();
}

async function copy(button) {
  const code = button.parentElement.querySelector("code, pre");
  button.dataset.label ??= button.textContent;
  try {
    await navigator.clipboard.writeText(code.textContent);
    button.textContent = "Copied";
  } catch {
    // A page served over plain HTTP has no clipboard.
    code.closest("details").open = true;
    getSelection().selectAllChildren(code);
    button.textContent = "Selected";
  }
  button.addEventListener("blur", () => button.replaceChildren(button.dataset.label), { once: true });
}

for (const control of [search, suite, level, basis]) control.addEventListener("input", filter);

document.addEventListener("click", ({ target }) => {
  const chip = chips.find((each) => each.contains(target));
  if (chip) {
    status = chip.dataset.status === status ? "" : chip.dataset.status;
    filter();
  }
  if (target.matches(".copy")) void copy(target);
  // No hashchange follows a link to where the address already points.
  if (target.matches("a[href^='#']") && target.hash === location.hash) reveal(target.hash);
});

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target === search && event.key === "Enter") moveFocus(1);
  else if (event.target.matches("input, select")) return;
  else if (event.key === "/") search.focus();
  else if (event.key === "j" || event.key === "k") moveFocus(event.key === "j" ? 1 : -1);
  else return;
  event.preventDefault();
});

addEventListener("hashchange", () => reveal(location.hash));
filter();
reveal(location.hash);
