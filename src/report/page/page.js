// Marks coverage on the diagrams, and steps through traces. Text from the model reaches the page
// only as text nodes.
"use strict";

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

const html = (tag, attributes, ...children) =>
  filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// Scrolls `box` alone, so that the page stays where it is.
function reveal(box, target) {
  const outer = box.getBoundingClientRect();
  const inner = target.getBoundingClientRect();
  const needed = (before, after) => (before < 0 ? before : Math.max(0, Math.min(before, after)));
  box.scrollBy(
    needed(inner.left - outer.left - 16, inner.right - outer.right + 24),
    needed(inner.top - outer.top - 32, inner.bottom - outer.bottom + 24),
  );
}

function markCoverage(section) {
  const standings = { c: "covered", i: "infeasible", u: "undecided", s: "skipped" };
  JSON.parse(section.dataset.coverage).forEach((initials, component) => {
    for (const edge of section.querySelectorAll(`[data-figure="${component}"] [data-edge]`)) {
      const standing = standings[initials[edge.dataset.edge]];
      if (standing) edge.classList.add(standing);
    }
  });
}

function markDiagram(picture, frame) {
  for (const marked of picture.querySelectorAll(".current, .fired")) {
    marked.classList.remove("current", "fired");
  }
  const find = (component, key, id) =>
    picture.querySelector(`[data-figure="${component}"] [data-${key}="${id}"]`);
  const states = frame.states.map(([component, id]) => find(component, "node", id));
  const edges = frame.fired.map(([component, id]) => find(component, "edge", id));
  for (const state of states) state?.classList.add("current");
  for (const edge of edges) {
    edge?.classList.add("fired");
    edge?.closest(".arrow")?.classList.add("fired");
  }
  for (const target of [states[0], edges[0]]) if (target) reveal(picture, target);
}

function describe(side, at) {
  const frame = side.frames[at];
  const values = Object.assign({}, ...side.frames.slice(0, at + 1).map((each) => each.changes));
  const entry = (name, value, changed) =>
    html("div", { class: at > 0 && changed ? "changed" : "" }, html("dt", {}, name), html("dd", {}, value));
  const list = html("dl", {}, entry("state", frame.place, frame.place !== side.frames[at - 1]?.place));
  list.append(...side.variables.map((name, index) => entry(name, values[index], index in frame.changes)));
  const halt = frame.halt ? [html("p", { class: "halt" }, frame.halt)] : [];
  const fired = frame.fired.map((pair) => html("p", {}, side.labels[pair]));
  return [html("b", {}, side.name), list, ...halt, ...fired];
}

// The inputs on an axis, and below it a lane of states and timeouts for each model. Returns the
// picture, and a function that highlights a step.
function timeline({ times, inputs, sides }, width, go) {
  const column = 6.7;
  const left = 16 + column * Math.min(24, Math.max(...sides.map((side) => side.name.length), 5));
  const right = width - 12;
  const [start, end] = [times[0], times.at(-1)];
  const x = (time) => left + ((right - left) * (time - start)) / (end - start || 1);
  const height = 56 + 30 * sides.length;
  const picture = svg("svg", { class: "timeline", viewBox: `0 0 ${width} ${height}` });
  const add = (tag, attributes, ...children) =>
    picture.appendChild(svg(tag, attributes, ...children));
  const mark = (tag, attributes, tooltip, at) =>
    add(tag, attributes, svg("title", {}, tooltip)).addEventListener("click", () => go(at));
  // Writes labels in one row, and drops those for which there is no room.
  const labeller = (y) => {
    let free = 0;
    return (time, text) => {
      const from = Math.min(x(time) - 4, width - text.length * column);
      if (from < free) return;
      add("text", { x: from, y }, text);
      free = from + (text.length + 1) * column;
    };
  };

  add("text", { x: 0, y: 28 }, "time");
  add("path", { class: "axis", d: `M${left} 24H${right}` });
  const [above, below] = [labeller(12), labeller(44)];
  for (const time of new Set(times)) {
    const sent = inputs.filter((input, index) => input && times[index] === time);
    add("path", { class: "axis", d: `M${x(time)} 20v8` });
    below(time, String(time));
    if (sent.length === 0) continue;
    above(time, sent.length > 2 ? `${sent.length} inputs` : sent.join(", ").slice(0, 40));
    mark("circle", { class: "input", cx: x(time), cy: 24, r: 5 }, sent.join("\n"), times.lastIndexOf(time));
  }

  sides.forEach((side, lane) => {
    const y = 56 + 30 * lane;
    const timeouts = side.frames.map((frame, at) =>
      frame.timeouts.map(([after, place]) => [times[at - 1] + after, place]),
    );
    const places = side.frames.flatMap((frame, at) => [...timeouts[at], [times[at], frame.place]]);
    const changes = places.filter(([, place], index) => place !== places[index - 1]?.[1]);
    add("text", { x: 0, y: y + 15 }, side.name.slice(0, 24));
    changes.forEach(([time, place], index) => {
      const length = x(changes[index + 1]?.[0] ?? end) - x(time);
      add("rect", { class: "band", x: x(time), y, width: length, height: 22 }, svg("title", {}, place));
      if (length > (place.length + 2) * column) add("text", { x: x(time) + 9, y: y + 15 }, place);
    });
    timeouts.forEach((fired, at) => {
      for (const [time] of fired) {
        mark("path", { class: "timeout", d: `M${x(time)} ${y + 5}l6 6-6 6-6-6z` }, `timeout at ${time}`, at);
      }
    });
  });

  const cursor = add("rect", { class: "cursor", y: 16, height: height - 20 });
  const highlight = (at) => {
    const from = x(times[Math.max(at - 1, 0)]);
    filled(cursor, { x: from - 3, width: x(times[at]) - from + 6 }, []);
  };
  return [picture, highlight];
}

function stepThrough(section) {
  const trace = JSON.parse(section.dataset.trace);
  const last = trace.inputs.length;
  const [nav, list, slider] = ["nav", ".rows", "input"].map((it) => section.querySelector(it));
  const rows = [...list.querySelectorAll("tbody tr")];
  const views = [...section.querySelectorAll(".side")].map((side) => ({
    picture: side.querySelector(".picture"),
    panel: side.appendChild(html("aside", {})),
  }));
  const [line, highlight] = trace.times ? timeline(trace, nav.clientWidth, go) : [];
  nav.after(list, line ?? "");
  const chart = section.querySelector(".chart");
  const messages = [...section.querySelectorAll("[data-step]")];
  const stepOf = (row) => Number(row.dataset.step) - trace.first;
  let now = last;
  const moves = { first: () => 0, back: () => now - 1, next: () => now + 1, last: () => last };
  const within = (at) => Math.max(0, Math.min(last, at));

  function go(at) {
    rows[now].classList.remove("current");
    now = within(at);
    rows[now].classList.add("current");
    reveal(list, rows[now]);
    slider.value = now;
    nav.querySelector("output").textContent = `step ${trace.first + now} of ${trace.first + last}`;
    trace.sides.forEach((side, index) => {
      views[index].panel.replaceChildren(...describe(side, now));
      markDiagram(views[index].picture, side.frames[now]);
    });
    for (const row of messages) row.classList.toggle("current", stepOf(row) === now);
    const band = chart?.querySelector(".current .band");
    if (band) reveal(chart, band);
    highlight?.(now);
  }

  slider.max = last;
  slider.addEventListener("input", () => go(Number(slider.value)));
  rows.forEach((row, at) => row.addEventListener("click", () => go(at)));
  for (const row of messages) row.addEventListener("click", () => go(stepOf(row)));
  for (const button of nav.querySelectorAll("button")) {
    button.addEventListener("click", () => go(moves[button.dataset.move]()));
  }
  section.addEventListener("keydown", (event) => {
    const move = { Home: "first", ArrowLeft: "back", ArrowRight: "next", End: "last" }[event.key];
    if (!move || event.altKey || event.metaKey) return;
    event.preventDefault();
    go(moves[move]());
  });
  go(last);
}

// A picture shrinks to fit while its text stays legible, and scrolls after that.
for (const picture of document.querySelectorAll(".diagram")) {
  picture.style.minWidth = `${0.75 * picture.getAttribute("width")}px`;
}
document.querySelectorAll("[data-coverage]").forEach(markCoverage);
document.querySelectorAll("[data-trace]").forEach(stepThrough);
document.querySelector("[data-trace]")?.focus({ preventScroll: true });
