import manifest from "../../../../package.json" with { type: "json" };
import { RUNTIMES, shippedMiddleware } from "../../image/middleware.ts";
import { asUpstream } from "../as-upstream.ts";
import type { Context } from "../context.ts";
import type { Flags } from "../flags.ts";
import { toYaml } from "../output.ts";

const FEATURES = ["daemonless-build", "selectable-middleware"];

export async function run(flags: Flags, context: Context): Promise<void> {
  const { home, env, print } = context;
  const format = flags.choice("output", ["human", "plain", "json", "yaml"]);
  const version = `v${manifest.version}`;
  const middleware = shippedMiddleware(home, env.FUNC_REF_MIDDLEWARE_VERSION).version;
  const middlewareVersions = Object.fromEntries(
    RUNTIMES.map((runtime) => [runtime, { cloudevent: middleware, http: middleware }]),
  );
  // Upstream names its Knative release here, and operators expect one word.
  const knative = `func-ref-${version}`;
  const features = asUpstream(context) ? FEATURES : ["pinned-git-source", ...FEATURES];
  const info = { version, knative, middlewareVersions, features };

  if (format === "json") return print(`${JSON.stringify(info, null, 2)}\n`);
  if (format === "yaml") return print(await toYaml(info));
  if (!flags.boolean("verbose")) return print(`${version}\n`);
  const lines = RUNTIMES.map((runtime) => `  ${runtime}: ${middleware}\n`).join("");
  print(`Version: ${version}\nKnative: ${knative}\nMiddleware Versions:\n${lines}`);
}
