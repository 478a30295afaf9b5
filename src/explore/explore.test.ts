import { expect, test } from "vitest";
import { castOf, type History, isRefused, routes, walk } from "../scenario/history/model.ts";
import { deployerNames } from "../scenario/history/observe.ts";
import { appliesTo, settingNames, settings } from "../scenario/history/settings.ts";
import type { ListedDefect } from "../verdict/listed-defect.ts";
import { choicesAt, choicesIn, essential, includesAll, pairsIn } from "./choices.ts";
import { steeredAround } from "./edits.ts";
import { casesOf } from "./generate.ts";
import { knownAs } from "./known.ts";
import { Search } from "./search.ts";
import type { Miss, Trial } from "./trial.ts";

function firstCases(seed: number, isPossible = (_: History) => true) {
  const { histories, covering, pairs } = casesOf(seed, isPossible);
  return { pairs, cases: Array.from({ length: covering }, () => histories.next().value) };
}
const { cases, pairs } = firstCases(1);

test("a seed gives the same cases again, and another seed gives others", () => {
  expect(firstCases(1).cases).toEqual(cases);
  expect(firstCases(2).cases).not.toEqual(cases);
});

test("the first cases bring each value to each deployer and route, and every step of theirs makes sense", () => {
  const covered = new Set(cases.flatMap((history) => [...pairsIn(history)]));
  const wanted = settingNames.flatMap((name) =>
    settings[name].values.flatMap((value) =>
      [...deployerNames.filter((deployer) => appliesTo(name, deployer)), ...routes].map((other) =>
        [`${name} = ${JSON.stringify(value)}`, other].sort().join(" & "),
      ),
    ),
  );
  expect(wanted.filter((pair) => !covered.has(pair))).toEqual([]);
  expect(covered.size).toBe(pairs);
  expect(cases.filter((history) => walk(history).length < history.steps.length)).toEqual([]);
  expect(cases.some(({ steps }) => steps.some((step) => step.do === "deploy" && isRefused(step)))).toBe(true);
});

test("no case needs what the subjects lack", () => {
  const lacksKeda = (history: History) => !castOf(history).needs?.includes("cli:keda");
  expect(firstCases(1, lacksKeda).cases.flatMap(choicesIn).flat()).not.toContain("keda");
});

test.each([
  [["remote", "has variables from the shell"]],
  [["without Knative", "changes deploy.labels"]],
  [["move", "remote"]],
  [["delete", "by name"]],
])("steering around %j leaves no step with these choices", (choices) => {
  const hits = (some: History[]) => some.flatMap(choicesIn).filter((made) => includesAll(made, choices));
  expect(hits(cases)).not.toEqual([]);
  expect(hits(cases.map((history) => steeredAround(history, choices)))).toEqual([]);
});

interface Fault {
  when: string[];
  aspect: string;
  blocks?: boolean;
}

/** A subject that misses wherever a step makes a fault's choices. A fault that blocks hides the step's others. */
function subjectWith(...faults: Fault[]) {
  const played: History[] = [];
  const play = async (history: History): Promise<Trial> => {
    played.push(history);
    const misses = walk(history).flatMap((moment, at) => {
      const choices = choicesAt(history, moment);
      const hit = faults.filter(({ when }) => includesAll(choices, when));
      return (hit.some(({ blocks }) => blocks) ? hit.filter(({ blocks }) => blocks).slice(0, 1) : hit).map(
        ({ aspect, blocks = false }): Miss => ({
          ...{ aspect, part: aspect, harm: "outage", choices, blocks, at },
          failure: { signature: `${aspect} is wrong` },
        }),
      );
    });
    return { history, misses, errors: [], commands: [] };
  };
  return { play, played };
}

const replay = (list: History[]) => list.values() as Iterator<History, never>;

test("each cause is one finding, with a history that holds nothing else", async () => {
  const { play } = subjectWith(
    { aspect: "account", when: ["deploy", "without Knative", "removes service account"] },
    { aspect: "deploy", when: ["deploy", "remote", 'annotation = "two\\nlines"'], blocks: true },
  );
  const search = new Search({ play, knownAs: () => undefined, say: () => {} });

  await search.run(replay(cases), cases.length);

  const found = Object.fromEntries(search.found.map(({ miss, trial }) => [miss.aspect, trial.history]));
  expect(search.found).toHaveLength(2);
  expect(found).toEqual({
    account: {
      deployer: "raw",
      steps: [
        { do: "deploy", set: { "service account": expect.stringMatching(/first|second/) } },
        { do: "deploy", set: { "service account": null } },
      ],
    },
    deploy: { steps: [{ do: "deploy", by: "upload", set: { annotation: "two\nlines" } }] },
  });
});

const LISTED = {
  id: "listed",
  repository: "knative/func",
  shows: [],
  explored: [{ check: "deploy", says: "is wrong", when: ["has labels"] }],
} as unknown as ListedDefect;

test("a known defect that stops a step does not hide a new one in it", async () => {
  const { play } = subjectWith(
    { aspect: "deploy", when: ["deploy", "has labels"], blocks: true },
    { aspect: "variables", when: ["deploy", "has variables"] },
  );
  const search = new Search({ play, knownAs: (miss) => knownAs(miss, [LISTED], ["cli"]), say: () => {} });

  await search.run(replay([{ steps: [{ do: "deploy", set: { env: "blue", label: "blue" } }] }]), 1);

  expect(search.found.map(({ known, miss }) => [known?.defect.id, essential(miss.choices)])).toEqual([
    ["listed", ["deploy", "has labels"]],
    [undefined, ["deploy", "has variables"]],
  ]);
});

test("a miss is known only with the listed words and choices, and only of a subject that was named", () => {
  const miss = { aspect: "deploy", choices: ["has labels"], failure: { signature: "it is wrong" } } as Miss;
  expect(knownAs(miss, [LISTED], ["cli"])?.defect.id).toBe("listed");
  expect(knownAs(miss, [LISTED], ["operator"])).toBeUndefined();
  expect(knownAs({ ...miss, choices: [] }, [LISTED], ["cli"])).toBeUndefined();
  expect(knownAs({ ...miss, failure: { signature: "other" } }, [LISTED], ["cli"])).toBeUndefined();
});

test("a miss that does not come again is no finding", async () => {
  const { play, played } = subjectWith({ aspect: "its code", when: ["deploy"] });
  const once = async (history: History) => ({ ...(await play(history)), ...(played.length > 1 && { misses: [] }) });
  const search = new Search({ play: once, knownAs: () => undefined, say: () => {} });

  await search.run(replay([{ steps: [{ do: "deploy", set: { env: "blue" } }] }]), 1);

  expect(search.found.map(({ recurs }) => recurs)).toEqual([false]);
});

test("an interrupt during a shrink keeps the miss, with the shortest history until then", async () => {
  const { play, played } = subjectWith({ aspect: "its code", when: ["deploy"] });
  const twice = (history: History) => (played.length < 2 ? play(history) : Promise.reject(new Error("interrupted")));
  const search = new Search({ play: twice, knownAs: () => undefined, say: () => {} });
  const history: History = { deployer: "raw", steps: [{ do: "deploy", set: { env: "blue" } }, { do: "list" }] };

  await expect(search.run(replay([history]), 1)).rejects.toThrow("interrupted");

  expect(search.found).toMatchObject([{ recurs: true, trial: { history: { steps: [{ do: "deploy" }] } } }]);
});
