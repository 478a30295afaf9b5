import {
  conditionOf,
  coreServices,
  deployments,
  deployPlain,
  expect,
  httpScaledObjects,
  invokeInside,
  KEDA_INTERCEPTOR,
  kedaDeployer,
  pods,
  rawDeployer,
  requestInside,
  rolledOut,
} from "func-conformance";
import { platformSuite } from "./platform.ts";

const kubernetes = platformSuite("kubernetes.io/docs, Deployments, Service, and DNS for Services and Pods");
const keda = platformSuite(
  "kedacore/http-add-on v0.12.0, its interceptor and its operator; keda.sh/docs, ScaledObject",
);

kubernetes(
  "kubernetes-deployment-serves",
  {
    title: "A Deployment rolls out, and its Service's name leads from a Pod to the current Pods and to no others",
    level: "must",
    needs: ["env:deployments"],
  },
  async (fixtures) => {
    const { cluster, registry, namespace } = fixtures;
    const project = await registry.project();
    const url = rawDeployer.urlOf(await deployPlain(fixtures, rawDeployer, (await project.pushFunction()).pinned));
    expect(await invokeInside(fixtures, url)).toMatchObject({ reply: "v1" });
    const [pod] = await cluster.list(pods, { labelSelector: "pod-template-hash" });
    expect(pod?.metadata.ownerReferences).toMatchObject([{ kind: "ReplicaSet" }]);

    const { pinned: image } = await project.pushFunction({ reply: "v2" });
    const { spec } = rawDeployer.write({ ref: cluster.ref("hello"), image, runtime: "node" });
    await cluster.patch(deployments, "hello", { spec });
    await rolledOut(fixtures);
    expect(await invokeInside(fixtures, `${url}.cluster.local`)).toMatchObject({ reply: "v2" });

    const elsewhere = { selector: { app: "absent" }, ports: [{ port: 80, targetPort: 8080 }] };
    await cluster.create(coreServices, { metadata: { name: "astray" }, spec: elsewhere });
    expect(await requestInside(fixtures, `http://astray.${namespace}.svc`)).toMatchObject({ status: 0 });
  },
);

keda(
  "keda-interceptor-routes",
  {
    title: "KEDA routes the hosts of an HTTPScaledObject and no others, keeps its bounds, and wakes it from zero",
    level: "must",
    needs: ["env:keda"],
  },
  async (fixtures) => {
    const { cluster, registry, namespace } = fixtures;
    const url = kedaDeployer.urlOf(await deployPlain(fixtures, kedaDeployer, (await registry.pushFunction()).pinned));
    await cluster.until(
      httpScaledObjects,
      "hello",
      "become Ready",
      (now) => conditionOf(now, "Ready")?.status === "True",
    );
    const bounded = async (replicas: object, wanted: number): Promise<void> => {
      await cluster.patch(httpScaledObjects, "hello", { spec: { replicas } });
      await cluster.until(deployments, "hello", `scale to ${wanted}`, ({ spec }) => spec.replicas === wanted);
    };

    const alias = { type: "ExternalName", externalName: KEDA_INTERCEPTOR.host };
    await cluster.create(coreServices, { metadata: { name: "unknown" }, spec: alias });
    const unknown = `http://unknown.${namespace}.svc:${KEDA_INTERCEPTOR.port}`;
    expect(await requestInside(fixtures, unknown)).toMatchObject({ status: 404 });

    // It has never had a request, so there is no period to wait out.
    await bounded({ min: 0 }, 0);
    await rolledOut(fixtures);
    expect(await invokeInside(fixtures, url)).toMatchObject({ reply: "v1" });

    await bounded({ min: 2 }, 2);
    await bounded({ min: 1, max: 1 }, 1);
  },
);
