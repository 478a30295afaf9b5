import manifest from "../../../../package.json" with { type: "json" };
import { RUNTIMES, shippedMiddleware } from "../../image/middleware.ts";
import type { Context } from "../context.ts";
import type { Flags } from "../flags.ts";
import { toYaml } from "../output.ts";

/** The upstream release whose interface this CLI follows. */
const KNATIVE_RELEASE = "v1.23.1";
const FEATURES = ["pinned-git-source", "daemonless-build", "selectable-middleware"];

export async function run(flags: Flags, { home, env, print }: Context): Promise<void> {
  const format = flags.choice("output", ["human", "plain", "json", "yaml"]);
  const version = `v${manifest.version}`;
  const middleware = shippedMiddleware(home, env.FUNC_REF_MIDDLEWARE_VERSION).version;
  const middlewareVersions = Object.fromEntries(
    RUNTIMES.map((runtime) => [runtime, { cloudevent: middleware, http: middleware }]),
  );
  const info = { version, knative: `knative-${KNATIVE_RELEASE}`, middlewareVersions, features: FEATURES };

  if (format === "json") return print(`${JSON.stringify(info, null, 2)}\n`);
  if (format === "yaml") return print(await toYaml(info));
  if (!flags.boolean("verbose")) return print(`${version}\n`);
  const lines = RUNTIMES.map((runtime) => `  ${runtime}: ${middleware}\n`).join("");
  print(`Version: ${version}\nKnative: ${KNATIVE_RELEASE}\nMiddleware Versions:\n${lines}`);
}
