import {
  basicAuth,
  currentCondition,
  events,
  expect,
  Failure,
  type Fixtures,
  type RegistryProject,
  suite,
} from "func-conformance";
import { complaints, pullSecret } from "./evidence.ts";

const scenario = suite("secrets", { harm: "wrong-result", needs: ["env:registry-gateway"], judges: ["operator"] });

/** How long an operator that never rests is watched. */
const WATCH_MS = 30_000;

/** A condition names the Secret and the fault, and nothing is built. Anyone may pull, so only the Secret is at fault. */
async function expectRefused(
  fixtures: Fixtures,
  {
    config,
    fault,
    outdated = true,
  }: { config: (project: RegistryProject) => object | Promise<object>; fault: RegExp; outdated?: boolean },
): Promise<void> {
  const { functions, middleware, timeline, check } = fixtures;
  const hello = await functions.deployed(outdated ? { middleware: middleware.previous } : {});
  const name = await pullSecret(fixtures, await config(hello.project));

  const resource = await functions.manage(hello, { registrySecret: name });

  // Names are made from the scenario's id, whose words must not count as an explanation.
  const explains = (message: string): boolean =>
    message.includes(name) && fault.test(message.replaceAll(hello.namespace, ""));
  await check("a condition names the Secret and the fault", () =>
    resource.until("name its registry Secret and the fault in a false condition", (object) =>
      complaints(object).some(explains),
    ),
  );
  await check("nothing is built or pushed", async () => {
    const expectNothing = async (): Promise<void> => {
      expect((await hello.workload.builds()).length > 0 ? "some" : "none", "the builds").toBe("none");
      const pushes = await hello.project.requests({ action: "push", method: "PUT" });
      expect([...new Set(pushes.map(({ target }) => target))], "what was pushed").toEqual([]);
    };
    await expectNothing();
    // An operator may keep trying without a build. How soon it must pause is judged with the failing builds.
    const isRestless = (error: unknown): true => {
      if (error instanceof Failure && error.cause === "restless") return true;
      throw error;
    };
    const end = Date.now() + WATCH_MS;
    while ((await timeline.settled().catch(isRestless)) && Date.now() < end) await expectNothing();
    await expectNothing();
  });
}

const notEncoded = ({ host, account }: RegistryProject): object => ({
  auths: { [host]: { auth: `${account.username}:${account.password}` } },
});
const MALFORMED = /base64|decod|malformed|invalid/i;

scenario(
  "secret-wrong-password",
  {
    title: "A wrong password is reported with the Secret's name before any build starts",
    level: "should",
    basis: "advice",
    source: "Otherwise the user learns of it only from the log of a build that could never have pushed",
  },
  (fixtures) => {
    const password = "not-the-password-7f3a9c";
    fixtures.plant(password);
    return expectRefused(fixtures, {
      config: ({ host, account }) => ({ auths: { [host]: { auth: basicAuth({ ...account, password }) } } }),
      fault: /refused|rejected|denied|unauthori[sz]ed|incorrect|wrong|invalid|\b401\b/i,
    });
  },
);

scenario(
  "secret-pull-only",
  {
    title: "A login that may pull but not push is reported with the Secret's name before any build starts",
    level: "should",
    basis: "advice",
    source: "Otherwise the user learns of it only from the log of a build that could never have pushed",
  },
  (fixtures) =>
    expectRefused(fixtures, {
      config: async (project) => ({ auths: { [project.host]: { auth: basicAuth(await project.addAccount("pull")) } } }),
      fault: /refused|rejected|denied|unauthori[sz]ed|forbidden|permission|\b403\b/i,
    }),
);

scenario(
  "secret-empty",
  {
    title: "A Secret with no entries is reported by name before any build starts",
    level: "should",
    basis: "advice",
    source: "Otherwise the user learns of it only from the log of a build that could never have pushed",
  },
  (fixtures) =>
    expectRefused(fixtures, {
      config: () => ({ auths: {} }),
      fault: /no (\w+ )?(credentials|entry|login)|empty|missing|not found/i,
    }),
);

scenario(
  "secret-malformed",
  {
    title: "An auth that is not base64 is reported with the Secret's name before any build starts",
    level: "should",
    basis: "advice",
    source: "Otherwise the user learns of it only from the log of a build that could never have pushed",
  },
  (fixtures) => expectRefused(fixtures, { config: notEncoded, fault: MALFORMED }),
);

// tektoncd/pipeline issue 4107.
scenario(
  "secret-credential-store",
  {
    title: "A desktop config whose password stayed in a credential store is reported as such before any build starts",
    level: "should",
    basis: "advice",
    source: "Such a config works on the user's own machine, so the fault is hard to guess",
  },
  (fixtures) =>
    expectRefused(fixtures, {
      config: ({ host }) => ({ auths: { [host]: {} }, credsStore: "func-conformance-absent" }),
      fault: /store|helper/i,
    }),
);

scenario(
  "secret-checked-early",
  {
    title: "An unusable Secret is reported at once, and not only when the middleware goes stale",
    level: "should",
    basis: "advice",
    source: "Otherwise the fault shows months later, when a rebuild is urgent",
  },
  (fixtures) => expectRefused(fixtures, { config: notEncoded, fault: MALFORMED, outdated: false }),
);

scenario(
  "secret-opaque-warning",
  {
    title: "The operator warns about an Opaque registry Secret, by name, while no rebuild is due",
    level: "should",
    harm: "cosmetic",
    basis: "advice",
    source: "The user can then replace the Secret before a rebuild needs it",
  },
  async ({ functions, cluster, timeline }) => {
    const hello = await functions.deployed();
    const name = await cluster.putSecret({ "config.json": hello.project.dockerConfig() }, { name: "team-login" });

    const resource = await functions.manage(hello, { registrySecret: name });

    await resource.until(
      "look at its middleware",
      (object) => complaints(object).length > 0 || currentCondition(object, "MiddlewareUpToDate")?.status === "True",
    );
    await timeline.settled();
    const warnings = (await cluster.list(events)).filter(
      ({ type, involvedObject }) => type === "Warning" && involvedObject.kind === "Function",
    );
    const messages = [...warnings, ...((await resource.read()).status?.conditions ?? [])].map(
      ({ message = "" }) => message,
    );
    const warned = messages.some((message) => message.includes(name) && /Opaque|dockerconfigjson/.test(message));
    expect(warned ? "a warning" : "nothing", "what Events and conditions say of the Secret's type").toBe("a warning");
  },
);
