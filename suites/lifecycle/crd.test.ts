import {
  type CheckOptions,
  customResourceDefinitions,
  expect,
  Failure,
  functionResources,
  hasStatus,
  suite,
  z,
} from "func-conformance";

const scenario = suite("lifecycle", {
  harm: "wrong-result",
  judges: ["operator"],
  operator: "none",
  needs: ["operator:manifest"],
});
const COLUMNS = z.array(z.looseObject({ name: z.string(), jsonPath: z.string() }));

scenario(
  "crd-refuses-empty-spec",
  {
    title: "The CRD refuses a Function that names no repository",
    level: "should",
    basis: "documented",
    source: "func-operator v0.3.2, README.md: Function Spec lists repository.url as required",
    covers: ["spec.repository.url"],
  },
  async ({ functions, cluster }) => {
    // A CRD that refuses everything has not earned a pass.
    await functions.manage(await functions.published());

    try {
      await cluster.create(functionResources, { metadata: { name: "empty" }, spec: {} });
    } catch (error) {
      if (hasStatus(error, 400, 422)) return;
      throw error;
    }
    throw new Failure("The CRD accepted a Function with an empty spec.", { wanted: "status 422", seen: "spec: {}" });
  },
);

scenario(
  "crd-printer-columns",
  {
    title: "kubectl get func shows whether a Function is Ready and why, its middleware and any pending rebuild",
    level: "should",
    harm: "cosmetic",
    basis: "documented",
    source: "func-operator v0.3.2, api/v1alpha1/function_types.go: the short name and the printer columns",
    covers: [
      "short name func",
      "column Ready",
      "column Reason",
      "column Middleware",
      "column Pending Rebuild",
      "column Age",
    ],
  },
  async ({ cluster, check }) => {
    const { spec } = await cluster.get(customResourceDefinitions, { name: "functions.functions.dev" });

    const version = spec.versions.find(({ name }) => name === "v1alpha1");
    const columns = COLUMNS.safeParse(version?.additionalPrinterColumns).data ?? [];
    const pathOf = (column: string): string =>
      columns.find(({ name }) => name === column)?.jsonPath ?? "no such column";
    const details: CheckOptions = { needs: ["operator:status-details"] };
    await check("column Ready", () => expect(pathOf("Ready")).toMatch(/Ready.*\.status$/));
    await check("column Reason", () => expect(pathOf("Reason")).toMatch(/Ready.*\.reason$/));
    await check.equal("column Middleware", ".status.middleware.current", () => pathOf("Middleware"), details);
    await check.equal(
      "column Pending Rebuild",
      ".status.middleware.pendingRebuild",
      () => pathOf("Pending Rebuild"),
      details,
    );
    await check.equal("column Age", ".metadata.creationTimestamp", () => pathOf("Age"), details);
    await check("short name func", details, () =>
      expect(spec.names).toMatchObject({ shortNames: expect.arrayContaining(["func"]) }),
    );
  },
);

scenario(
  "crd-refuses-wrong-values",
  {
    title: "The CRD refuses a repository without a URL, and a value of the wrong type",
    level: "should",
    basis: "documented",
    source: "func-operator v0.3.2, README.md: Function Spec, and the schema in its CRD",
    needs: ["operator:repository", "operator:auto-update"],
    covers: ["spec.repository.url", "spec.autoUpdateMiddleware"],
  },
  async ({ check, functions, cluster }) => {
    const { url } = (await functions.published()).repository;
    const answerTo = (spec: object): Promise<string> =>
      cluster.create(functionResources, { metadata: { generateName: "case-" }, spec }).then(
        () => "accepted",
        (error: unknown) => (hasStatus(error, 400, 422) ? "refused" : Promise.reject(error)),
      );

    await check.equal("a URL alone", "accepted", () => answerTo({ repository: { url } }));
    await check.equal("no URL", "refused", () => answerTo({ repository: {} }));
    await check.equal("an empty URL", "refused", () => answerTo({ repository: { url: "" } }));
    await check.equal("text for a boolean", "refused", () =>
      answerTo({ repository: { url }, autoUpdateMiddleware: "false" }),
    );
    await check.equal("a name for a reference", "refused", () =>
      answerTo({ repository: { url, authSecretRef: "login" } }),
    );
  },
);
