// Histories in which every setting meets every deployer, every route and every way to give it. A new setting joins
// them by itself. What a known defect of upstream's stops has a step of its own, where it hides nothing else.
import { type Changes, type HistoryStep, ordinaryValues, removalOf, type SettingName } from "func-conformance";
import { plays } from "./plays.ts";

const LABELS: SettingName[] = ["label", "label from the shell"];
const SHELL: SettingName[] = ["env from the shell", "label from the shell"];
const CONFIG_MAPS: SettingName[] = ["env from a ConfigMap", "all of a ConfigMap", "ConfigMap volume"];
const RESOURCES: SettingName[] = ["requests.cpu", "requests.memory", "limits.cpu", "limits.memory"];
const IMPORTS: SettingName[] = ["all of a Secret", "all of a ConfigMap"];

/**
 * Seven first deploys, of which each setting is in its own three. No setting's three hold another's, so each one is
 * tried without each other one. That is enough for 35 settings.
 */
function apart(values: Changes): HistoryStep[] {
  const rounds = [0, 1, 2, 3, 4, 5, 6];
  const triples = rounds.flatMap((a) => rounds.slice(a + 1).flatMap((b) => rounds.slice(b + 1).map((c) => [a, b, c])));
  const entries = Object.entries(values);
  if (entries.length > triples.length) throw new Error("there are more settings than seven deploys can keep apart");
  const within = (round: number): Changes =>
    Object.fromEntries(entries.filter((_, at) => triples[at]?.includes(round)));
  return rounds.flatMap((round): HistoryStep[] => [
    { as: `deploy ${round + 1}`, do: "deploy", set: { ...removalOf(within(round - 1)), ...within(round) } },
    { as: `delete ${round + 1}`, do: "delete" },
  ]);
}

for (const [deployer, neighbour] of [
  ["knative", "raw"],
  ["raw", "keda"],
  ["keda", "knative"],
] as const) {
  const first = ordinaryValues(0, deployer);
  // Upstream cannot change the labels of a Deployment.
  const fixed = deployer === "knative" ? [] : LABELS;
  const second = ordinaryValues(1, deployer, fixed);
  const relabel: HistoryStep = {
    as: "new labels",
    do: "deploy",
    set: { label: "green", "label from the shell": null },
  };

  plays(
    `pairs-${deployer}-file`,
    { title: `With ${deployer}, each setting in func.yaml is applied, changed and removed, and each command agrees` },
    {
      deployer,
      neighbour,
      steps: [
        { as: "first deploy", do: "deploy", set: first },
        { as: "list", do: "list" },
        { as: "update", do: "deploy", by: "digest", set: second },
        { as: "describe", do: "describe" },
        { as: "an absent Secret", do: "deploy", set: { "Secret volume": "absent" } },
        { as: "removal", do: "deploy", set: removalOf(second), sameCode: true },
        ...(fixed.length > 0 ? [relabel] : []),
        { as: "move", do: "deploy", via: "flag", move: true },
        { as: "list of all namespaces", do: "list", all: true },
        { as: "describe by name", do: "describe", byName: true },
        ...(deployer === "knative" ? [{ as: "invoke", do: "invoke" } as const] : []),
        { as: "delete", do: "delete" },
      ],
    },
  );

  plays(
    `pairs-${deployer}-apart`,
    { title: `With ${deployer}, each setting is applied without any other one` },
    // Without Knative, upstream drops these always.
    { deployer, steps: apart(ordinaryValues(0, deployer, deployer === "knative" ? [] : RESOURCES)) },
  );

  const flagged = (changes: Changes): Changes =>
    Object.fromEntries(Object.entries(changes).filter(([name]) => /^env|domain|account|pull/.test(name)));
  const [one, other] = [flagged(first), flagged(second)];
  plays(
    `pairs-${deployer}-flags`,
    { title: `With ${deployer}, what flags and variables set is applied, remembered, changed and removed` },
    {
      deployer,
      steps: [
        { as: "first deploy", do: "deploy", via: "flag", set: one },
        { as: "the same again", do: "deploy", sameCode: true },
        { as: "variables", do: "deploy", via: "variable", set: other },
        { as: "removal", do: "deploy", via: "flag", set: removalOf(other) },
        { as: "update", do: "deploy", via: "flag", set: { ...one, env: 'a=b,c "d" \\e #f: $G-' } },
        { as: "change by flags", do: "deploy", via: "flag", set: other },
        { as: "delete", do: "delete", byName: true },
        { as: "deploy after the delete", do: "deploy" },
      ],
    },
  );

  // Upstream's pipeline does not have the user's shell.
  const [built, rebuilt] = [ordinaryValues(0, deployer, SHELL), ordinaryValues(1, deployer, [...SHELL, ...fixed])];
  const builds: Record<typeof deployer, HistoryStep[]> = {
    knative: [
      { as: "first deploy by upload", do: "deploy", by: "upload", set: built },
      { as: "update from git", do: "deploy", by: "git", set: rebuilt },
      { as: "a ready image", do: "deploy", set: removalOf(rebuilt) },
    ],
    raw: [
      { as: "first deploy from git", do: "deploy", by: "git", set: built },
      { as: "removal by upload", do: "deploy", by: "upload", set: removalOf(rebuilt) },
    ],
    keda: [
      { as: "a ready image", do: "deploy", set: built },
      { as: "update by upload", do: "deploy", by: "upload", via: "flag", set: rebuilt },
      { as: "removal from git", do: "deploy", by: "git", set: removalOf(rebuilt) },
    ],
  };
  plays(
    `pairs-${deployer}-remote`,
    { title: `With ${deployer}, a build on the cluster applies each setting, and deploys the code that it built` },
    {
      deployer,
      builder: "s2i",
      steps: [...builds[deployer], { as: "delete", do: "delete", byName: deployer === "raw" }],
    },
  );

  // Upstream's operator does not let its pipeline read these.
  const unreadable: SettingName[] = [...CONFIG_MAPS, "claim", "service account"];
  plays(
    `pairs-${deployer}-rebuild`,
    {
      title: `With ${deployer}, a rebuild keeps each setting that is in the repository's func.yaml`,
      level: deployer === "keda" ? "should" : "must",
      source: "func-operator v0.3.2, README.md: it rebuilds functions whose middleware is outdated",
    },
    {
      deployer,
      ...{ knative: { dir: "functions/hello" }, raw: { branch: "stable" }, keda: { privateGit: true } }[deployer],
      steps: [
        { as: "deploy", do: "deploy", set: ordinaryValues(1, deployer, [...SHELL, "pull Secret", ...unreadable]) },
        { as: "rebuild", do: "manage", released: true },
      ],
    },
  );
}

const configured: Changes = { env: "blue", label: "blue", "Secret volume": "first", emptyDir: { sizeLimit: "32Mi" } };
plays(
  "pairs-config-commands",
  { title: "What func config adds to a new function and removes from it reaches the workload" },
  {
    created: true,
    steps: [
      { as: "additions", do: "deploy", via: "config", set: { ...configured, "ConfigMap volume": "first" } },
      { as: "removal", do: "deploy", via: "config", set: removalOf(configured) },
      { as: "imports", do: "deploy", via: "config", set: Object.fromEntries(IMPORTS.map((name) => [name, "first"])) },
    ],
  },
);

plays(
  "pairs-local-build",
  { title: "A build on this machine applies each setting, and deploys the code that it built" },
  {
    deployer: "raw",
    steps: [
      { as: "first deploy", do: "deploy", by: "local", set: ordinaryValues(1, "raw", ["subscription"]) },
      { as: "update to keda", do: "deploy", by: "build", deployer: "keda", set: { env: "blue", "scale.max": 4 } },
    ],
  },
);

plays(
  "pairs-checkout",
  {
    title: "In a checkout, the Function follows the function through deploys, a move and a delete",
    level: "should",
    source: "knative/func v1.23, pkg/operator/sync_test.go and docs/reference/func_delete.md",
  },
  {
    checkout: true,
    deployer: "raw",
    branch: "stable",
    steps: [
      { as: "first deploy", do: "deploy" },
      { as: "update to keda", do: "deploy", by: "digest", deployer: "keda" },
      { as: "move", do: "deploy", via: "flag", move: true },
      { as: "delete", do: "delete", byName: true },
    ],
  },
);

plays(
  "pairs-operator-sequence",
  {
    title: "Through deploys, pushes, edits, rotations, releases and restarts, the function is as a model predicts",
    level: "should",
    basis: "advice",
    source: "An operator that follows the workload leaves no function outdated, in whichever order things happen",
    replaces: ["resilience-random-sequences"],
  },
  {
    builder: "s2i",
    steps: [
      { as: "first deploy", do: "deploy", by: "digest" },
      { as: "hand-over", do: "manage" },
      { as: "push", do: "push" },
      { as: "updates off", do: "toggle" },
      { as: "release", do: "release" },
      { as: "rotation", do: "rotate" },
      { as: "updates on", do: "toggle" },
      { as: "restart", do: "restart" },
      { as: "an outdated deploy", do: "deploy", by: "digest" },
    ],
  },
);
