// Draws a timeline when its row is first opened. All text goes in as text nodes, never as markup.

const SOURCES = {
  step: "Steps",
  cli: "CLI",
  api: "API",
  condition: "Conditions",
  event: "Events",
  git: "Git",
  registry: "Registry",
  http: "HTTP",
  log: "Logs",
};

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function clock(ms) {
  return `${ms < 0 ? "−" : "+"}${(Math.abs(ms) / 1000).toFixed(3)}s`;
}

function entryRow({ time, source, summary, detail, problem }, startedAt) {
  const cells = [
    element("time", { title: new Date(time).toISOString() }, clock(time - startedAt)),
    element("span", { className: "source" }, source),
    element("span", { className: "summary" }, summary),
  ];
  const line = detail
    ? element("details", {}, element("summary", { className: "line" }, ...cells), element("pre", {}, detail))
    : element("div", { className: "line" }, ...cells);
  return element("li", { className: `from-${source}${problem ? " problem" : ""}`, tabIndex: -1 }, line);
}

/** One source's entries as ticks along the scenario's duration. A click goes to the nearest. */
function lane(entries, position, goTo) {
  const ticks = new Map();
  for (const entry of entries) {
    const percent = (position(entry) * 100).toFixed(1);
    if (!ticks.get(percent)?.problem) ticks.set(percent, entry);
  }
  const track = element("div", { className: "track", ariaHidden: "true" });
  for (const [percent, { summary, problem }] of ticks) {
    const tick = element("i", { title: summary, className: problem ? "problem" : "" });
    tick.style.left = `${percent}%`;
    track.append(tick);
  }
  track.addEventListener("click", ({ clientX }) => {
    const { left, width } = track.getBoundingClientRect();
    const distance = (entry) => Math.abs(position(entry) - (clientX - left) / width);
    goTo([...ticks.values()].reduce((best, entry) => (distance(entry) < distance(best) ? entry : best)));
  });
  return track;
}

function draw(container) {
  const { startedAt, entries } = JSON.parse(container.querySelector("script").textContent);
  const rows = new Map(entries.map((entry) => [entry, entryRow(entry, startedAt)]));
  const first = Math.min(startedAt, entries[0]?.time ?? startedAt);
  const span = Math.max(1, (entries.at(-1)?.time ?? first) - first);

  const search = element("input", { type: "search", placeholder: "Filter entries", ariaLabel: "Filter entries" });
  const problems = element("input", { type: "checkbox", className: "problems-only" });
  const shown = element("span", { className: "quiet", role: "status" });
  const list = element("ol", { className: "entries", tabIndex: 0, ariaLabel: "Timeline" }, ...rows.values());
  const lanes = element("div", { className: "lanes" });
  const boxes = new Map();

  function filter() {
    const text = search.value.toLowerCase();
    for (const [{ source, summary, detail = "", problem }, row] of rows) {
      const matches = `${summary}\n${detail}`.toLowerCase().includes(text);
      row.hidden = !(matches && boxes.get(source).checked && (problem || !problems.checked));
    }
    shown.textContent = `${list.querySelectorAll("li:not([hidden])").length} of ${entries.length} entries`;
  }

  function goTo(entry) {
    if (rows.get(entry).hidden) {
      [search.value, problems.checked, boxes.get(entry.source).checked] = ["", false, true];
      filter();
    }
    rows.get(entry).focus();
  }

  for (const [source, label] of Object.entries(SOURCES)) {
    const own = entries.filter((entry) => entry.source === source);
    if (own.length === 0) continue;
    boxes.set(source, element("input", { type: "checkbox", checked: true }));
    const name = element("label", {}, boxes.get(source), label, " ", element("small", {}, own.length));
    const track = lane(own, ({ time }) => (time - first) / span, goTo);
    lanes.append(element("div", { className: `lane from-${source}` }, name, track));
  }
  const marks = [0, 1, 2, 3, 4].map((step) => `${((first - startedAt + (span * step) / 4) / 1000).toFixed(1)}s`);
  lanes.append(element("div", { className: "axis" }, ...marks.map((mark) => element("span", {}, mark))));

  const only = element("label", {}, problems, "Problems only");
  const controls = element("div", { className: "controls" }, element("h3", {}, "Timeline"), shown, only, search);
  container.replaceChildren(controls, lanes, list);
  container.addEventListener("input", filter);
  filter();
  // What led to a failure is usually the last thing that happened.
  if (container.parentElement.querySelector(":scope > .reason")) list.scrollTop = list.scrollHeight;
}

// The event does not bubble, so it is caught on its way down.
document.addEventListener(
  "toggle",
  ({ target }) => {
    for (const data of target.querySelectorAll(".timeline > script")) {
      if (!data.closest("details:not([open])")) draw(data.parentElement);
    }
  },
  { capture: true },
);
