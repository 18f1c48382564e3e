// Runs charts in XState. Prints the active leaves after each step, as far as the chart comes to rest.
const fs = require("node:fs");
const [five, four] = [require("xstate"), require("xstate4")];
const { SimulatedClock: OldClock } = require("xstate4/lib/SimulatedClock");

let [fuel, conditions] = [0, {}];
const spend = () => {
  if (fuel-- < 0) throw new Error("restless");
};

// JSON cannot hold XState's own actions and guards, which are functions.
function revive(value, isOld) {
  if (Array.isArray(value)) return value.map((it) => revive(it, isOld));
  if (typeof value !== "object" || value === null) return value;
  if (value.type === "xstate.raise") return (isOld ? four : five).raise(value.event);
  if (value.type === "xstate.stateIn") return five.stateIn(value.params.stateValue);
  return Object.fromEntries(Object.entries(value).map(([key, it]) => [key, revive(it, isOld)]));
}

const leaves = (value) =>
  typeof value === "string"
    ? [value]
    : Object.entries(value).flatMap(([key, it]) => (Object.keys(it).length ? leaves(it) : [key]));

function run({ chart, steps, isOld }) {
  const guards = { g: () => conditions.g, h: () => conditions.h };
  const clock = isOld ? new OldClock() : new five.SimulatedClock();
  const count = (isOld ? four : five).assign(() => (spend(), {}));
  const machine = (isOld ? four : five).createMachine(revive(chart, isOld), { guards, actions: { count } });
  const rows = [];
  let hasFailed = false;
  try {
    fuel = 40;
    const actor = isOld ? four.interpret(machine, { clock }) : five.createActor(machine, { clock });
    if (!isOld) actor.subscribe({ error: () => (hasFailed = true) });
    actor.start();
    for (const step of [null, ...steps]) {
      if (step?.wait) for (let tick = 0; tick < step.wait; tick++) clock.increment(1);
      if (step?.input) (conditions = step), actor.send({ type: step.input });
      if (hasFailed || fuel < 0) break;
      rows.push(leaves(actor.getSnapshot().value));
      fuel = 40;
    }
  } catch (error) {
    if (error.message !== "restless" && !(error instanceof RangeError)) throw error;
  }
  return rows;
}

console.warn = console.error = () => {};
for (const one of JSON.parse(fs.readFileSync(process.argv[2]))) console.log(JSON.stringify(run(one)));
