import type { Plugin } from "esbuild";

const LAZY_CHILD_PROCESS = `exports.spawn = (...args) => require("node:child_process").spawn(...args);
  exports.execSync = (...args) => require("node:child_process").execSync(...args);`;

/** What stands in for an import, by the package that imports it. */
const REPLACEMENTS: Record<string, Record<string, string>> = {
  // Only KubeConfig is used. Its generated API and its own HTTP client would be 1 MB that every process parses.
  "@kubernetes/client-node/dist": {
    "./gen/index.js": `export { createConfiguration } from "./gen/configuration.js";
      export { ServerConfiguration } from "./gen/servers.js";`,
    "node-fetch": "export default (...args) => fetch(...args); export class Headers extends Map {}",
    // These are evaluated only for a kubeconfig that needs them.
    "node:child_process": LAZY_CHILD_PROCESS,
    "socks-proxy-agent": `export function SocksProxyAgent(...args) {
      return new (require("socks-proxy-agent").SocksProxyAgent)(...args);
    }`,
    "jsonpath-plus": 'export const JSONPath = (...args) => require("jsonpath-plus").JSONPath(...args);',
    "openid-client": `export const discovery = async (...args) => (await import("openid-client")).discovery(...args);
      export const refreshTokenGrant = async (...args) => (await import("openid-client")).refreshTokenGrant(...args);`,
  },
  // Only for commands that are programs of their own.
  "commander/lib": {
    "node:child_process": LAZY_CHILD_PROCESS,
  },
  "zod/v4": { "../locales/index.js": 'export { default as en } from "../locales/en.js";' },
};

/** Leaves the large parts of libraries that this project never calls out of a bundle. */
export const slimDependencies: Plugin = {
  name: "slim-dependencies",
  setup: (build) => {
    build.onResolve({ filter: /^@kubernetes\/client-node$/ }, ({ path, kind, resolveDir }) =>
      build.resolve(`${path}/dist/config.js`, { kind, resolveDir }),
    );
    const filter =
      /^(\.\/gen\/index\.js|node-fetch|node:child_process|socks-proxy-agent|jsonpath-plus|openid-client|\.\.\/locales\/index\.js)$/;
    build.onResolve({ filter, namespace: "file" }, ({ path, importer, resolveDir }) => {
      const [, byImport] =
        Object.entries(REPLACEMENTS).find(([dir]) => importer.includes(`/node_modules/${dir}/`)) ?? [];
      const contents = byImport?.[path];
      return contents === undefined ? undefined : { path, namespace: "slim", pluginData: { contents, resolveDir } };
    });
    build.onLoad({ filter: /./, namespace: "slim" }, ({ pluginData }) => pluginData);
  },
};
