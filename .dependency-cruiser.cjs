const judge = "^(suites|src/(?!reference|contract|credentials|kube|oci|net|process|util)[^/]+)/";
const unitTest = "\\.test\\.ts$|^test/";

/** Imports point down this list. */
const layers = [
  "hack",
  "suites",
  "src/cli",
  "src/(review|upgrade|explore|matrix|mutants)",
  "src/secret",
  "src/run",
  "src/coverage",
  "src/scenario",
  "src/report",
  "src/verdict",
  "src/record",
  "src/daemon",
  "src/subjects",
  "src/environments",
  "src/reference",
  "src/contract",
  "src/credentials",
  "src/(kube|oci)",
  "src/(net|process|util)",
];

module.exports = {
  forbidden: [
    { name: "no-cycles", severity: "error", from: {}, to: { circular: true } },
    { name: "judge-ignores-reference", severity: "error", from: { path: judge }, to: { path: "^src/reference/" } },
    {
      // Unit tests of the reference may start a real environment to run against.
      name: "reference-ignores-judge",
      severity: "error",
      from: { path: "^src/reference/", pathNot: unitTest },
      to: { path: judge },
    },
    {
      // A kubelet that read Secrets as kindly as the reference would hide the faults that the suite looks for.
      name: "environments-read-secrets-strictly",
      severity: "error",
      from: { path: "^(suites|src/environments)/", pathNot: unitTest },
      to: { path: "^src/credentials/reader\\.ts$", reachable: true },
    },
    {
      name: "scenarios-use-the-scenario-api",
      severity: "error",
      from: { path: "^suites/" },
      to: { path: "^src/", pathNot: "^src/scenario/index\\.ts$" },
    },
    ...layers.slice(1).map((layer, index) => ({
      name: `imports-point-down-from-${layer.replace(/\W+/g, "-")}`,
      severity: "error",
      from: { path: `^${layer}/`, pathNot: unitTest },
      to: { path: `^(${layers.slice(0, index + 1).join("|")})/` },
    })),
  ],
  options: {
    doNotFollow: { path: "node_modules" },
    tsPreCompilationDeps: true,
    tsConfig: { fileName: "tsconfig.json" },
  },
};
