import { type ContainerState, expect, type Fixtures, type Pod, pods } from "func-conformance";
import { platformSuite } from "./platform.ts";
import { createService, failed } from "./services.ts";

const scenario = platformSuite(
  "kubernetes.io/docs, Images and Security Context, and what Kubernetes 1.34.3 was seen to do",
);

const exitsAtOnce = { config: { Entrypoint: ["node", "-e", "0"] } };

/** Runs a Pod until its container has ended or cannot start, and returns the reason and the node. */
async function tryPod(
  { cluster }: Fixtures,
  name: string,
  image: string,
  spec: Partial<Pod["spec"]> = {},
): Promise<{ reason?: string; message?: string; nodeName?: string }> {
  const containers = [{ name: "main", image }];
  await cluster.create(pods, { metadata: { name }, spec: { restartPolicy: "Never", containers, ...spec } });
  const endOf = (pod: Pod): ContainerState["waiting"] => {
    const { terminated, waiting } = pod.status?.containerStatuses?.[0]?.state ?? {};
    return terminated ?? (waiting?.reason === "ContainerCreating" ? undefined : waiting);
  };
  const pod = await cluster.until(pods, name, "end, or fail to start", endOf);
  return { ...endOf(pod), nodeName: pod.spec.nodeName };
}

const unpulled = { reason: expect.stringMatching(/^(ErrImagePull|ImagePullBackOff)$/) };

scenario(
  "kubelet-cached-digest",
  {
    title: "A private digest that is already on the node starts with no Secret, while its tag fails",
    level: "should",
    needs: ["env:registry-gateway"],
  },
  async (fixtures) => {
    const project = await fixtures.registry.project({ private: true });
    const { image, pinned } = await project.pushImage("app", exitsAtOnce);
    const first = await tryPod(fixtures, "with-secret", pinned, {
      imagePullSecrets: [{ name: await project.secret() }],
    });
    expect(first.reason).toBe("Completed");

    expect(await tryPod(fixtures, "by-digest", pinned, { nodeName: first.nodeName })).toMatchObject({
      reason: "Completed",
    });
    expect(await tryPod(fixtures, "by-tag", image, { nodeName: first.nodeName })).toMatchObject(unpulled);
    await createService(fixtures, "by-tag", image);
    await failed(fixtures, "by-tag", "RevisionMissing");
  },
);

scenario(
  "kubelet-pull-secret-type",
  {
    title: "The kubelet ignores an Opaque pull Secret, and tries the next login after a wrong one",
    level: "must",
    needs: ["env:registry-gateway"],
  },
  async (fixtures) => {
    const project = await fixtures.registry.project({ private: true });
    const { image } = await project.pushImage("app", exitsAtOnce);
    const login = project.dockerConfig();
    const opaque = await fixtures.cluster.putSecret({ ".dockerconfigjson": login, "config.json": login });
    const wrong = await project.secret({
      name: "wrong",
      account: { ...project.account, password: "not-the-password" },
    });
    const using = (...names: string[]): Partial<Pod["spec"]> => ({ imagePullSecrets: names.map((name) => ({ name })) });

    expect(await tryPod(fixtures, "opaque", image, using(opaque))).toMatchObject(unpulled);
    const right = await project.secret();
    expect(await tryPod(fixtures, "second", image, using(wrong, right))).toMatchObject({ reason: "Completed" });
  },
);

scenario(
  "kubelet-run-as-non-root",
  { title: "With runAsNonRoot, which func sets, only an image with a numeric user other than 0 starts", level: "must" },
  async (fixtures) => {
    const project = await fixtures.registry.project();
    const asUser = async (User: string): ReturnType<typeof tryPod> => {
      const { image } = await project.pushImage(`user-${User}`, { config: { ...exitsAtOnce.config, User } });
      return tryPod(fixtures, `user-${User}`, image, { securityContext: { runAsNonRoot: true } });
    };

    expect(await Promise.all(["1001", "0", "node"].map(asUser))).toMatchObject([
      { reason: "Completed" },
      { reason: "CreateContainerConfigError", message: expect.stringContaining("image will run as root") },
      { reason: "CreateContainerConfigError", message: expect.stringContaining("non-numeric user") },
    ]);
  },
);
