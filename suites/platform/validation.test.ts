import { conditionOf, expect, type Fixtures, httpScaledObjects, knativeServices } from "func-conformance";
import { platformSuite } from "./platform.ts";
import { type ServiceOptions, serviceSpec } from "./services.ts";

const knative = platformSuite("knative/serving, pkg/apis/autoscaling/annotation_validation.go and k8s_validation.go");
const keda = platformSuite("kedacore/http-add-on v0.12.0, its CRD and operator/controllers/http");

/** Whether the API server took the object, or else whether its refusal names `cause`. */
function outcomeOf(creation: Promise<unknown>, cause: string): Promise<string> {
  return creation.then(
    () => "accepted",
    (error: Error) => (error.message.includes(cause) ? "refused" : error.message),
  );
}

const scaling = (settings: Record<string, string>): ServiceOptions => ({
  annotations: Object.fromEntries(Object.entries(settings).map(([k, v]) => [`autoscaling.knative.dev/${k}`, v])),
});

knative(
  "knative-template-validated",
  {
    title: "Knative refuses impossible bounds, metrics and targets, and two entries of a list with one name",
    level: "must",
    harm: "wrong-result",
  },
  async ({ check, cluster, registry }) => {
    const { pinned } = await registry.pushFunction();
    const volume = { name: "twin", emptyDir: {} };
    const mount = { name: "twin", mountPath: "/twin" };
    const twins = { volumes: [volume, volume], container: { volumeMounts: [mount] } };
    const mountedTwice = { volumes: [volume], container: { volumeMounts: [mount, mount] } };
    const refused: [string, ServiceOptions, string][] = [
      ["a negative minimum", scaling({ "min-scale": "-1" }), "min-scale"],
      ["a maximum that is no integer", scaling({ maxScale: "1.5" }), "maxScale"],
      ["a maximum below the minimum", scaling({ "min-scale": "3", "max-scale": "2" }), "less than min-scale=3"],
      ["an unknown metric", scaling({ metric: "cpu" }), "invalid value: cpu"],
      ["a target of zero", scaling({ target: "0.000000" }), "autoscaling.knative.dev/target"],
      ["a utilization above 100", scaling({ "target-utilization-percentage": "101" }), "1 <= 101 <= 100"],
      ["two volumes of one name", twins, "volumes[1]: Duplicate value"],
      [
        "two variables of one name",
        { container: { env: [{ name: "TWIN" }, { name: "TWIN" }] } },
        "env[1]: Duplicate value",
      ],
      ["two mounts at one path", mountedTwice, "volumeMounts[1]: Duplicate value"],
      [
        "two pull Secrets of one name",
        { imagePullSecrets: [{ name: "twin" }, { name: "twin" }] },
        "imagePullSecrets[1]: Duplicate value",
      ],
    ];
    const create = (options: ServiceOptions): Promise<unknown> =>
      cluster.create(knativeServices, { metadata: { generateName: "hello-" }, spec: serviceSpec(pinned, options) });

    for (const [name, options, cause] of refused) {
      await check.equal(name, "refused", () => outcomeOf(create(options), cause));
    }
    const sound = scaling({ "min-scale": "1", "max-scale": "0", metric: "rps", target: "0.500000" });
    await check("a minimum with no maximum is accepted", () => create(sound));
  },
);

function createScaled({ cluster }: Fixtures, name: string, target: object, more = {}): Promise<unknown> {
  const scaleTargetRef = { name, ...target } as never;
  const hosts = [`${name}.${cluster.ref(name).namespace}.svc`];
  return cluster.create(httpScaledObjects, { metadata: { name }, spec: { hosts, scaleTargetRef, ...more } });
}

keda(
  "keda-object-validated",
  {
    title: "An HTTPScaledObject needs a Service and one port, is not Ready with two metrics, and has a finalizer",
    level: "must",
    harm: "wrong-result",
    needs: ["env:keda"],
  },
  async (fixtures) => {
    const { check, cluster } = fixtures;
    const target = { service: "hello", port: 80 };
    const refused: [string, object, string][] = [
      ["no Service", { port: 80 }, "scaleTargetRef.service: Required value"],
      ["no port", { service: "hello" }, "either the 'portName' or the 'port'"],
      ["a port and a port's name", { ...target, portName: "http" }, "either the 'portName' or the 'port'"],
    ];
    for (const [index, [name, wrong, cause]] of refused.entries()) {
      await check.equal(name, "refused", () => outcomeOf(createScaled(fixtures, `wrong-${index}`, wrong), cause));
    }

    await createScaled(fixtures, "twice", target, { scalingMetric: { concurrency: {}, requestRate: {} } });
    await check("it gets a finalizer", async () => {
      await cluster.until(httpScaledObjects, "twice", "get a finalizer", ({ metadata }) =>
        Boolean(metadata.finalizers?.includes("httpscaledobject.http.keda.sh")),
      );
    });
    await check("it is Ready only with one metric", async () => {
      // By the time that a later object is Ready, the first has had its turn.
      await createScaled(fixtures, "once", target);
      await cluster.until(httpScaledObjects, "once", "be Ready", (now) => conditionOf(now, "Ready")?.status === "True");
      expect(conditionOf(await cluster.get(httpScaledObjects, "twice"), "Ready")).toBeUndefined();
    });
    await check("its deletion goes through", async () => {
      await cluster.delete(httpScaledObjects, "twice");
      await cluster.gone(httpScaledObjects, "twice");
    });
  },
);
