import {
  type Account,
  basicAuth,
  type Fixtures,
  type KnativeService,
  knativeServices,
  type RegistryProject,
  secrets,
  suite,
} from "func-conformance";
import { expectPulled, expectPushed, expectResolves, pullSecret } from "./evidence.ts";

const scenario = suite("secrets", {
  harm: "outage",
  needs: ["operator:builds", "env:registry-gateway"],
  judges: ["operator", "operatorCli"],
});

/** Writes the Secret under test, with a login that nothing else has, and resolves with its name. */
type Writer = (project: RegistryProject, account: Account) => Promise<string>;

/** An outdated function in a private registry is rebuilt with that Secret alone, which stays as its owner wrote it. */
async function expectRebuild(fixtures: Fixtures, write: Writer, registry?: RegistryProject): Promise<void> {
  const { functions, cluster, middleware, check } = fixtures;
  const hello = await functions.deployed({ middleware: middleware.previous, registry: registry ?? { private: true } });
  const { project, workload } = hello;
  const before = await workload.service();
  await project.revoke(project.account);
  const account = await project.addAccount();
  const written = await cluster.get(secrets, await write(project, account));

  const resource = await functions.manage(hello, { registrySecret: written.metadata.name });

  // The pull Secrets are tried as soon as the Service has them, since a Revision that cannot pull fails only slowly.
  const rebuilt = resource.reaches("MiddlewareUpToDate", { reason: "UpToDate" });
  const isRebuilt = ({ spec }: KnativeService): boolean => spec.template.spec.containers[0]?.image !== hello.pinned;
  await Promise.race([rebuilt, cluster.until(knativeServices, workload.ref, "get a rebuilt image", isRebuilt)]);
  const { imagePullSecrets } = (await workload.service()).spec.template.spec;
  await check("the login pushes", () => expectPushed(project, account));
  await check("Knative resolves a tag", () => expectResolves(fixtures, project, imagePullSecrets, account));
  await check("the node pulls the image", { after: "Knative resolves a tag" }, async () => {
    await rebuilt;
    await workload.replaced(before);
    await expectPulled(project, await workload.image(), account);
  });
  await check.equal(
    "the Secret is left as it was",
    { type: written.type, changed: [] },
    async () => {
      const { type, data = {} } = await cluster.get(secrets, written.metadata.name);
      return {
        type,
        changed: Object.keys({ ...written.data, ...data }).filter((key) => data[key] !== written.data?.[key]),
      };
    },
    { harm: "data-loss" },
  );
}

scenario(
  "secret-kubectl",
  {
    title: "The Secret of kubectl create secret docker-registry serves the push, tag resolution and the pull",
    level: "must",
    basis: "documented",
    source: "func-operator v0.3.2, README.md: Registry Authentication; test/e2e/func_deploy_test.go: imagePullSecrets",
    covers: ["spec.registry.authSecretRef", "registry Secret: .dockerconfigjson"],
  },
  (fixtures) => expectRebuild(fixtures, (project, account) => project.secret({ account })),
);

scenario(
  "secret-auth-only",
  {
    title: "An entry with only auth, as docker login writes it, serves the push, tag resolution and the pull",
    level: "must",
    basis: "documented",
    source: "func-operator v0.3.2, README.md: Registry Authentication, with a docker config as the Secret's content",
  },
  (fixtures) =>
    expectRebuild(fixtures, ({ host }, account) =>
      pullSecret(fixtures, { auths: { [host]: { auth: basicAuth(account) } } }),
    ),
);

scenario(
  "secret-password-only",
  {
    title: "An entry with only a user name and password serves the push, tag resolution and the pull",
    level: "should",
    basis: "advice",
    source: "The kubelet takes such an entry, so users believe that their Secret works",
  },
  (fixtures) => expectRebuild(fixtures, ({ host }, account) => pullSecret(fixtures, { auths: { [host]: account } })),
);

// kubernetes/kubernetes issue 82147.
scenario(
  "secret-hand-encoded-auth",
  {
    title: "An auth that ends in a line break and lacks its padding serves the push, tag resolution and the pull",
    level: "should",
    basis: "advice",
    source: "Encoding by hand easily gives this form, and the registry's refusal does not explain it",
  },
  (fixtures) =>
    expectRebuild(fixtures, ({ host }, { username, password }) => {
      // Whatever the account's length, one of the two needs padding.
      const encoded = ["\n", "\r\n"].map((end) => basicAuth({ username, password: password + end }));
      const auth = encoded.find((text) => text.endsWith("="))?.replaceAll("=", "");
      return pullSecret(fixtures, { auths: { [host]: { auth } } });
    }),
);

scenario(
  "secret-key-url",
  {
    title: "A key that is spelled as a URL, with a scheme and /v1/, stands for its host",
    level: "should",
    basis: "expected",
    source: "Docker and the kubelet both read such a key as its host, and docker login writes one for Docker Hub",
  },
  (fixtures) =>
    expectRebuild(fixtures, ({ host }, account) =>
      pullSecret(fixtures, { auths: { [`https://${host}/v1/`]: { auth: basicAuth(account) } } }),
    ),
);

scenario(
  "secret-key-path",
  {
    title: "A key with the image's path wins over a key for the whole host",
    level: "should",
    basis: "advice",
    source: "The kubelet prefers the longer key, so one Secret then means the same to the push and to the pull",
  },
  (fixtures) =>
    expectRebuild(fixtures, async (project, account) => {
      const hostWide = await project.addAccount("pull");
      const auths = { [project.host]: { auth: basicAuth(hostWide) }, [project.prefix]: { auth: basicAuth(account) } };
      return pullSecret(fixtures, { auths });
    }),
);

scenario(
  "secret-legacy-dockercfg",
  {
    title: "A legacy dockercfg Secret serves the push, tag resolution and the pull",
    level: "should",
    basis: "advice",
    source: "Kubernetes still takes this type as a pull Secret, so clusters still hold it",
  },
  (fixtures) =>
    expectRebuild(fixtures, ({ host }, account) => {
      const data = { ".dockercfg": JSON.stringify({ [host]: { auth: basicAuth(account) } }) };
      return fixtures.cluster.putSecret(data, { type: "kubernetes.io/dockercfg" });
    }),
);

// An operator that only accepts this form, and then names it as the pull Secret, builds an image that cannot be pulled.
scenario(
  "secret-opaque",
  {
    title: "The Opaque Secret that older CLIs wrote serves the push, tag resolution and the pull",
    level: "should",
    basis: "advice",
    source: "Functions that an older CLI deployed are then rebuilt without another deploy",
  },
  (fixtures) =>
    expectRebuild(fixtures, (project, account) =>
      fixtures.cluster.putSecret({ "config.json": project.dockerConfig(account) }),
    ),
);

scenario(
  "secret-token-service",
  {
    title: "A Secret works with a registry that hands out bearer tokens, as hosted registries do",
    level: "must",
    basis: "expected",
    source: "The token authentication of the Distribution registry, which Docker Hub, GHCR and Quay demand",
    needs: ["env:registry-hosts"],
  },
  async (fixtures) => {
    const registry = await fixtures.registry.project({ private: true, ownHost: { challenge: "bearer" } });
    await expectRebuild(fixtures, (project, account) => project.secret({ account }), registry);
  },
);
