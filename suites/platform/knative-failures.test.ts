import { conditionOf, expect, type Fixtures, revisions, serviceAccounts } from "func-conformance";
import { platformSuite } from "./platform.ts";
import {
  ask,
  causeOf,
  createService,
  failed,
  pushServer,
  type ServiceOptions,
  setImage,
  versionsUpTo,
} from "./services.ts";

const scenario = platformSuite(
  "knative/specs, specs/serving/knative-api-specification-1.0.md, and what Serving 1.19.0 was seen to do",
);

/** Creates a Service that cannot start, checks that it says nothing until its deadline, and returns what it then says. */
async function causeAtDeadline(
  fixtures: Fixtures,
  name: string,
  image: string,
  options?: ServiceOptions,
): Promise<string | undefined> {
  const seconds = 8 * fixtures.environment.patience;
  const annotations = { "serving.knative.dev/progress-deadline": `${seconds}s` };
  const { metadata } = await createService(fixtures, name, image, { ...options, annotations });

  const service = await failed(fixtures, name, "RevisionMissing");
  const verdicts = (await versionsUpTo(fixtures, service)).map((version) => conditionOf(version, "Ready"));
  const first = verdicts.find((ready) => ready && ready.status !== "Unknown");
  // Both times are the cluster's own, in whole seconds.
  const silence = (Date.parse(first?.lastTransitionTime ?? "") - Date.parse(metadata.creationTimestamp)) / 1000;
  expect(silence, `seconds for which ${name} stayed Unknown`).toBeGreaterThanOrEqual(seconds - 1);
  return causeOf(service);
}

scenario(
  "knative-crash-deadline",
  {
    title: "A crashing container leaves the Service Unknown until the progress deadline, which shows its output",
    level: "must",
  },
  async (fixtures) => {
    const crash = 'console.error("cannot start"); setTimeout(() => process.exit(1), 1000)';
    const project = await fixtures.registry.project();
    const { image } = await project.pushImage("app", { config: { Entrypoint: ["node", "-e", crash] } });

    expect(await causeAtDeadline(fixtures, "app", image)).toContain("Container failed with: cannot start");
  },
);

scenario(
  "knative-stuck-deadline",
  {
    title: "A missing Secret, an unpullable digest or a failing probe leaves it Unknown until that deadline",
    level: "must",
    needs: ["env:registry-gateway"],
  },
  async (fixtures) => {
    const open = await pushServer(await fixtures.registry.project(), "app");
    const closed = await pushServer(await fixtures.registry.project({ private: true }), "app");

    await Promise.all([
      causeAtDeadline(fixtures, "no-secret", open.image, {
        container: { envFrom: [{ secretRef: { name: "absent" } }] },
      }),
      causeAtDeadline(fixtures, "no-pull", closed.pinned),
      causeAtDeadline(fixtures, "unready", open.image, {
        container: { readinessProbe: { httpGet: { path: "/unready", port: 8080 } } },
      }),
    ]);
  },
);

scenario(
  "knative-tag-unauthorized",
  {
    title: "No Secret, a wrong password, an Opaque Secret and an absent Secret all fail a private tag with 401",
    level: "must",
    needs: ["env:registry-gateway"],
  },
  async (fixtures) => {
    const project = await fixtures.registry.project({ private: true });
    const { image } = await pushServer(project, "app");
    await project.secret({ name: "wrong", account: { ...project.account, password: "not-the-password" } });
    const login = project.dockerConfig();
    await fixtures.cluster.putSecret({ ".dockerconfigjson": login, "config.json": login }, { name: "opaque" });

    for (const name of ["none", "wrong", "opaque", "absent"]) {
      await fixtures.check(name, async () => {
        await createService(fixtures, name, image, { imagePullSecrets: name === "none" ? undefined : [{ name }] });
        const cause = causeOf(await failed(fixtures, name, "RevisionMissing"));
        expect(cause).toMatch(/Unable to fetch image .* failed to resolve image to digest: .*(\b401\b|UNAUTHORIZED)/);
      });
    }
  },
);

scenario(
  "knative-pull-secret-heals",
  { title: "Creating the pull Secret later heals the same Revision", level: "must", needs: ["env:registry-gateway"] },
  async (fixtures) => {
    const { cluster, registry, workloads } = fixtures;
    const project = await registry.project({ private: true });
    await createService(fixtures, "app", (await pushServer(project, "app")).image, {
      imagePullSecrets: [{ name: "late" }],
    });
    await failed(fixtures, "app", "RevisionMissing");
    expect(conditionOf(await cluster.get(revisions, "app-00001"), "Ready")?.reason).toBe("ContainerMissing");

    await project.secret({ name: "late" });

    expect((await workloads.get("app").ready()).status?.latestReadyRevisionName).toBe("app-00001");
  },
);

scenario(
  "knative-account-pull-secret",
  {
    title: "Both the tag resolver and the node use a ServiceAccount's pull Secret",
    level: "must",
    needs: ["env:registry-gateway"],
  },
  async (fixtures) => {
    const { cluster, registry, workloads } = fixtures;
    const project = await registry.project({ private: true });
    const account = await project.addAccount("pull");
    const imagePullSecrets = [{ name: await project.secret({ account }) }];
    await cluster.create(serviceAccounts, { metadata: { name: "puller" }, imagePullSecrets });

    await createService(fixtures, "app", (await pushServer(project, "app")).image, { serviceAccountName: "puller" });

    await workloads.get("app").ready();
    const pulls = await project.requests({
      action: "pull",
      target: "manifest",
      username: account.username,
      status: 200,
    });
    expect(new Set(pulls.map(({ client }) => client))).toEqual(new Set(["resolver", "runtime"]));
  },
);

scenario(
  "knative-first-revision-fails",
  {
    title: "With no Ready Revision the cause is only on ConfigurationsReady, and Ready=False outlasts the fix",
    level: "must",
  },
  async (fixtures) => {
    const project = await fixtures.registry.project();
    const { image } = await pushServer(project, "app");
    await createService(fixtures, "app", `${project.prefix}/app:absent`);

    const broken = await failed(fixtures, "app", "RevisionMissing");
    expect(conditionOf(broken, "Ready")?.message).toBe('Configuration "app" does not have any ready Revision.');
    expect(conditionOf(broken, "ConfigurationsReady")?.reason).toBe("RevisionFailed");
    expect(causeOf(broken)).toContain(`Unable to fetch image "${project.prefix}/app:absent"`);

    await setImage(fixtures, "app", image);
    const versions = await versionsUpTo(fixtures, await fixtures.workloads.get("app").replaced(broken));
    const firstOfFix = versions.find(({ status }) => status?.observedGeneration === 2);
    expect(conditionOf(firstOfFix, "Ready")?.status).toBe("False");
  },
);

scenario(
  "knative-later-revision-fails",
  {
    title: "When a later Revision fails the reason is RevisionFailed, and traffic stays on the old one",
    level: "must",
  },
  async (fixtures) => {
    const project = await fixtures.registry.project();
    await createService(fixtures, "app", (await pushServer(project, "app")).image);
    await fixtures.workloads.get("app").ready();

    await setImage(fixtures, "app", `${project.prefix}/app:absent`);

    expect((await failed(fixtures, "app", "RevisionFailed")).status).toMatchObject({
      latestCreatedRevisionName: "app-00002",
      latestReadyRevisionName: "app-00001",
      traffic: [{ revisionName: "app-00001", percent: 100 }],
    });
    expect((await ask(fixtures, "app")).env.K_REVISION).toBe("app-00001");
  },
);
