// The built func-ref, in a registry that shows nothing without a login.
import { readFile } from "node:fs/promises";
import { afterAll, beforeAll, expect, test } from "vitest";
import { FUNC_YAML, openWorkbench, type Workbench } from "../../test/support/reference.ts";
import { projectClient } from "../environments/system-project.ts";
import { secrets } from "../kube/core.ts";
import { pushImage, readImage } from "../oci/images.ts";

const FILES = { "func.yaml": FUNC_YAML, "package.json": "{}", "index.js": 'exports.handle = () => "built";' };

let bench: Workbench;
beforeAll(async () => {
  bench = await openWorkbench(process.env);
});
afterAll(() => bench?.[Symbol.asyncDispose]());

test.concurrent.for(["deploy", "deploy --remote"])(
  "%s reads the base with the push's login",
  async (line, { signal }) => {
    const { namespace, project, authFile, func } = await bench.desk(FILES, { private: true });
    using client = projectClient(project, signal);
    const base = `${project.prefix}/base:latest`;
    await pushImage(client, base, { base: await readImage(client, bench.environment.info.images.node) });
    await bench.kube.create(secrets, {
      metadata: { namespace, name: "pull" },
      type: "kubernetes.io/dockerconfigjson",
      stringData: { ".dockerconfigjson": await readFile(authFile, "utf8") },
    });

    await func(`${line} --namespace ${namespace} --base-image ${base} --image-pull-secret pull`);

    expect(await func("invoke")).toBe("built");
  },
);
