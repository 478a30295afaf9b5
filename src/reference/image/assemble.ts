import type { RegistryClient } from "../../oci/client.ts";
import { type Image, type Pushed, pushImage } from "../../oci/images.ts";
import { layerFromArchive, layerFromDirectory, layerFromFiles } from "../../oci/layers.ts";
import { BASE_LABEL, COMMIT_LABEL, MIDDLEWARE_LABEL } from "./labels.ts";
import { MIDDLEWARE_PACKAGE, type Middleware } from "./middleware.ts";
import { launchOf } from "./project.ts";

export interface Assembly {
  /** A staged source, with its dependencies installed. */
  dir: string;
  base: Image;
  /** Its name, unless it is the default. */
  chosenBase?: string | undefined;
  middleware: Middleware;
  /** The value of the commit label, when the source is in git. */
  commit?: string | undefined;
  created?: Date | undefined;
}

/** The `node` user of the official images. A number, so that the kubelet can tell that it is not root. */
export const USER_ID = 1000;

// The function lies below the middleware's node_modules, so Node resolves the middleware from it with no NODE_PATH.
const ROOT = "/opt/middleware";
export const FUNCTION_DIR = `${ROOT}/function`;
export const LAUNCHER = `${ROOT}/start.cjs`;

/** Pushes the base, the middleware and the function as one image. The same inputs always give the same digest. */
export async function pushFunctionImage(client: RegistryClient, name: string, assembly: Assembly): Promise<Pushed> {
  const { dir, base, chosenBase, middleware, commit, created } = assembly;
  const { entry, env } = await launchOf(dir);
  const layers = await Promise.all([
    layerFromArchive(middleware.archive),
    layerFromFiles({ [LAUNCHER]: launcher(entry, env) }),
    layerFromDirectory(dir, { at: FUNCTION_DIR }),
  ]);
  // A base image's own commit and base say nothing about this function.
  const { [COMMIT_LABEL]: _, [BASE_LABEL]: __, ...inherited } = base.config.config?.Labels ?? {};
  return pushImage(client, name, {
    base: { ...base, config: { ...base.config, config: { ...base.config.config, Labels: inherited } } },
    layers,
    ...(created ? { created } : {}),
    config: {
      Entrypoint: ["node", LAUNCHER],
      WorkingDir: FUNCTION_DIR,
      User: `${USER_ID}:${USER_ID}`,
      Env: Object.entries({ NODE_ENV: "production", ...env }).map((pair) => pair.join("=")),
      ExposedPorts: { "8080/tcp": {} },
      Labels: {
        [MIDDLEWARE_LABEL]: middleware.version,
        ...(commit ? { [COMMIT_LABEL]: commit } : {}),
        ...(chosenBase ? { [BASE_LABEL]: chosenBase } : {}),
      },
    },
  });
}

// The middleware's own command ignores PORT, takes options from a func.yaml, and exits 0 when a function cannot load.
export function launcher(entry: string, variables: Record<string, string>): string {
  // As in a shell, the start script's variables win over the container's. The middleware's own stay mere defaults.
  const assigned = Object.fromEntries(Object.entries(variables).filter(([name]) => !name.startsWith("FUNC_")));
  return `Object.assign(process.env, ${JSON.stringify(assigned)});
const { pathToFileURL } = require("node:url");
const { start } = require("${MIDDLEWARE_PACKAGE}");
const { env } = process;
env.FUNC_PORT ||= env.PORT || "8080";

import(pathToFileURL(require("node:path").join(__dirname, "function", ${JSON.stringify(entry)})))
  .then((loaded) =>
    start(loaded.handle && !loaded.default?.handle ? loaded : (loaded.default ?? {}), {
      config: __dirname,
      port: env.FUNC_PORT,
      logLevel: env.FUNC_LOG_LEVEL,
      includeRaw: Boolean(env.FUNC_INCLUDE_RAW),
      bodyLimit: env.FUNC_BODY_LIMIT,
    }),
  )
  .catch((error) => {
    console.error("The function could not start:", error);
    process.exit(1);
  });
`;
}
