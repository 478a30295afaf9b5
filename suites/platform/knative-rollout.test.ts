import {
  conditionOf,
  configMaps,
  configurations,
  deployments,
  expect,
  hasStatus,
  type KnativeService,
  knativeServices,
  pods,
  revisions,
  routes,
} from "func-conformance";
import { platformSuite } from "./platform.ts";
import { ask, createService, pushServer, serviceSpec, setImage, versionsUpTo } from "./services.ts";

const scenario = platformSuite(
  "knative/specs, specs/serving/knative-api-specification-1.0.md, and what Serving 1.19.0 was seen to do",
);

const CREATOR = "serving.knative.dev/creator";
// Real Serving drains a Pod for half a minute, in silence, before it ends.
const draining = { silenceSeconds: 60 };

scenario(
  "knative-serves",
  {
    title: "A Ready Service answers at its URL, and has the Route, Revision and Deployment that func reads",
    level: "must",
  },
  async (fixtures) => {
    const { cluster, registry, workloads } = fixtures;
    const { image, pinned } = await pushServer(await registry.project(), "app");
    await createService(fixtures, "app", image);

    const { status } = await workloads.get("app").ready();

    expect((await ask(fixtures, "app")).env).toMatchObject({ PORT: "8080", K_SERVICE: "app", K_REVISION: "app-00001" });
    const [route] = await cluster.list(routes, { labelSelector: "serving.knative.dev/service=app" });
    expect(route?.status).toMatchObject({ url: status?.url, traffic: [{ revisionName: "app-00001", percent: 100 }] });
    const [deployment] = await cluster.list(deployments, { labelSelector: "serving.knative.dev/revision=app-00001" });
    expect(deployment?.spec.template.spec.containers[0]).toMatchObject({ name: "user-container", image: pinned });
    const revision = await cluster.until(revisions, "app-00001", "count its Pod", (now) => now.status?.actualReplicas);
    expect(revision.status?.containerStatuses).toEqual([{ name: "user-container", imageDigest: pinned }]);
  },
);

scenario(
  "knative-configuration-sources",
  {
    title: "A container waits for the Secret of its variables, and then gets it, a ConfigMap and a volume",
    level: "must",
  },
  async (fixtures) => {
    const { cluster, registry, workloads } = fixtures;
    const { image } = await pushServer(await registry.project(), "app");
    await cluster.create(configMaps, { metadata: { name: "settings" }, data: { colour: "blue" } });
    const secretName = await cluster.putSecret({ note: "mounted" });
    await createService(fixtures, "app", image, {
      volumes: [{ name: "notes", secret: { secretName } }],
      container: {
        envFrom: [{ secretRef: { name: "late" } }],
        env: [
          { name: "COLOUR", valueFrom: { configMapKeyRef: { name: "settings", key: "colour" } } },
          { name: "FILE", value: "/notes/note" },
        ],
        volumeMounts: [{ name: "notes", mountPath: "/notes", readOnly: true }],
      },
    });
    await cluster.untilList(pods, "a Pod that waits for its Secret", ([pod]) =>
      pod?.status?.containerStatuses?.some(({ state }) => state?.waiting?.reason === "CreateContainerConfigError"),
    );

    await cluster.putSecret({ SHAPE: "round" }, { name: "late" });

    await workloads.get("app").ready();
    const env = { COLOUR: "blue", SHAPE: "round", K_REVISION: "app-00001" };
    expect(await ask(fixtures, "app")).toMatchObject({ env, file: "mounted" });
  },
);

scenario(
  "knative-update",
  { title: "After an update Ready=True lingers with the old observedGeneration; then the old Pod ends", level: "must" },
  async (fixtures) => {
    const { cluster, registry, workloads } = fixtures;
    const project = await registry.project();
    const [one, two] = [await pushServer(project, "app:1"), await pushServer(project, "app:2", "two")];
    await createService(fixtures, "app", one.image);
    const before = await workloads.get("app").ready();

    const updated = await setImage(fixtures, "app", two.image);

    expect(updated).toMatchObject({ metadata: { generation: 2 }, status: { observedGeneration: 1 } });
    expect(conditionOf(updated, "Ready")?.status).toBe("True");
    const versions = await versionsUpTo(fixtures, await workloads.get("app").replaced(before));
    const claims = versions.filter(
      (now) => now.status?.observedGeneration === 2 && conditionOf(now, "Ready")?.status === "True",
    );
    expect(claims[0]?.status?.traffic).toMatchObject([{ revisionName: "app-00002" }]);
    const oldPods = { labelSelector: "serving.knative.dev/revision=app-00001", ...draining };
    await cluster.untilList(
      pods,
      "the old Pod end",
      (all) => all.every((pod) => pod.metadata.deletionTimestamp),
      oldPods,
    );
    expect((await ask(fixtures, "app")).version).toBe("two");
  },
);

scenario(
  "knative-put-original",
  { title: "Putting the original spec back makes a new Revision, and is refused without the creator", level: "must" },
  async (fixtures) => {
    const { cluster, registry } = fixtures;
    // Whether it runs is beside the point.
    const image = `${(await registry.project()).prefix}/absent:1`;
    const created = await createService(fixtures, "app", image);
    expect(created.spec.template.spec.enableServiceLinks).toBe(false);
    await cluster.until(revisions, "app-00001", "appear", () => true);
    const put = async (annotations: Record<string, string> | undefined): Promise<KnativeService> => {
      const { metadata } = await cluster.get(knativeServices, "app");
      const draft = { metadata: { ...metadata, annotations }, spec: serviceSpec(image) };
      // A conflict means that the controller has written the status meanwhile.
      return cluster.kube
        .replace(knativeServices, draft)
        .catch((error) => (hasStatus(error, 409) ? put(annotations) : Promise.reject(error)));
    };

    await expect(put({})).rejects.toMatchObject({ status: 400, message: expect.stringContaining(CREATOR) });
    expect((await put(created.metadata.annotations)).metadata.generation).toBe(2);
    await cluster.until(revisions, "app-00002", "appear", () => true);
  },
);

scenario(
  "knative-tag-moved",
  { title: "A tag that is pushed again changes nothing until the template changes", level: "must" },
  async (fixtures) => {
    const { cluster, registry, workloads } = fixtures;
    const project = await registry.project();
    await createService(fixtures, "app", (await pushServer(project, "app")).image);
    const before = await workloads.get("app").ready();

    await pushServer(project, "app", "two");
    await cluster.patch(knativeServices, "app", { metadata: { labels: { touched: "yes" } }, spec: before.spec });
    await cluster.until(configurations, "app", "get the label", ({ metadata }) => metadata.labels?.touched);
    expect(await ask(fixtures, "app")).toMatchObject({ version: "one" });

    await cluster.patch(knativeServices, "app", {
      spec: { template: { metadata: { annotations: { built: "again" } } } },
    });
    await workloads.get("app").replaced(before);
    expect(await ask(fixtures, "app")).toMatchObject({ version: "two", env: { K_REVISION: "app-00002" } });
  },
);

scenario(
  "knative-refusals",
  { title: "A Service with a reserved variable, a bad image name or a bad name of its own is refused", level: "must" },
  async (fixtures) => {
    const image = fixtures.environment.images.node;
    const refusal = (text: string): object => ({ status: 400, message: expect.stringContaining(text) });
    const container = { env: [{ name: "K_SERVICE", value: "other" }] };

    await fixtures.check("a reserved variable", () =>
      expect(createService(fixtures, "app", image, { container })).rejects.toMatchObject(refusal("reserved")),
    );
    await fixtures.check("a bad image name", () =>
      expect(createService(fixtures, "app", "Not An Image")).rejects.toMatchObject(refusal("image reference")),
    );
    await fixtures.check("a bad name", () =>
      expect(createService(fixtures, "1st", image)).rejects.toMatchObject(refusal("DNS 1035")),
    );
  },
);

scenario(
  "knative-foreground-delete",
  {
    title: "A Service deleted in the foreground goes, and all that it made",
    level: "must",
    needs: ["env:garbage-collection"],
  },
  async (fixtures) => {
    const { cluster, registry, workloads } = fixtures;
    await createService(fixtures, "app", (await pushServer(await registry.project(), "app")).image);
    await workloads.get("app").ready();

    await cluster.kube.delete(knativeServices, cluster.ref("app"), { propagationPolicy: "Foreground" });

    await workloads.get("app").gone(draining);
    await cluster.gone(routes, "app");
    await cluster.gone(revisions, "app-00001");
    await cluster.untilList(pods, "every Pod go", (all) => all.length === 0, draining);
  },
);
