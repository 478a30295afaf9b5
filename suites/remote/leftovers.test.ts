import { buffer } from "node:stream/consumers";
import { gunzipSync } from "node:zlib";
import { expect, type Fixtures, type RegistryProject, secrets, secretText, suite } from "func-conformance";
import { refusal } from "../shared/developer.ts";
import { IMAGE_PUSH, REFUSE_PUSH } from "../shared/images.ts";
import { holdBuilds } from "../shared/operator-steps.ts";

const scenario = suite("deploy", { operator: "none", judges: ["cli"], needs: ["cli:remote-build"] });

const PRIVATE_TEXT = "a line that only the source has";

/** The images that were pushed to the project, and in which whoever may pull can read that text. */
async function readableIn(project: RegistryProject): Promise<string[]> {
  const readable = [];
  for (const { reference = "" } of await project.requests({ ...IMAGE_PUSH, status: 201 })) {
    const { layers } = await project.inspect(
      `${project.prefix}/hello${reference.includes(":") ? "@" : ":"}${reference}`,
    );
    for (const layer of layers) {
      if (gunzipSync(await buffer(await layer.open())).includes(PRIVATE_TEXT)) readable.push("an upload");
    }
  }
  return readable;
}

async function heldIn({ cluster }: Fixtures, { account: { username, password } }: RegistryProject): Promise<string[]> {
  const forms = [password, btoa(`${username}:${password}`)];
  return (await cluster.list(secrets)).flatMap((secret) =>
    Object.keys(secret.data ?? {}).filter((key) => forms.some((form) => secretText(secret, key)?.includes(form))),
  );
}

scenario(
  "remote-build-leaves-nothing-readable",
  {
    title: "After a build on the cluster that failed, neither its source nor its login can be read",
    level: "should",
    harm: "security",
    basis: "advice",
    source: "Others may pull from a registry, many of which never delete, and a copied login outlasts its withdrawal",
    needs: ["env:registry-gateway"],
  },
  async (fixtures) => {
    const { cli, registry, workloads, check } = fixtures;
    const project = await registry.project();
    await cli.login(project);
    await project.setFaults([REFUSE_PUSH]);
    const cwd = await cli.directory({
      ...fixtures.functions.source({ registry: project.prefix }),
      "notes.txt": PRIVATE_TEXT,
    });

    refusal(await cli.run(["deploy", "--remote"], { cwd }), "a refused push");

    expect((await workloads.get().builds()).length, "the number of builds").toBe(1);
    await check.equal("the source in the registry", [], () => readableIn(project));
    await check.equal("the login in Secrets", [], () => heldIn(fixtures, project));
  },
);

scenario(
  "remote-terminated-leaves-no-login",
  {
    title: "A deploy that SIGTERM ends during its build leaves no login in the cluster",
    level: "should",
    harm: "security",
    basis: "advice",
    source: "CI ends a job with SIGTERM, and a copied login outlasts its withdrawal",
    needs: ["env:registry-gateway"],
  },
  async (fixtures) => {
    const { cli, registry } = fixtures;
    const project = await registry.project();
    await cli.login(project);
    const building = await holdBuilds({ project });
    const cwd = await cli.directory(fixtures.functions.source({ registry: project.prefix }));
    const deploy = await cli.start(["deploy", "--remote"], { cwd });
    await building();

    deploy.kill("SIGTERM");
    await deploy.finished;

    expect(await heldIn(fixtures, project), "the keys of Secrets that hold the login").toEqual([]);
  },
);
