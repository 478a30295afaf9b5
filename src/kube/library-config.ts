import { KubeConfig } from "@kubernetes/client-node/dist/config.js";
import type { Entries } from "./kubeconfig-file.ts";

/** The library's own form, which knows the `auth-provider` logins. It takes a tenth of a second to load. */
export function libraryConfig(entries: Entries): KubeConfig {
  const config = new KubeConfig();
  config.loadFromOptions(entries);
  return config;
}
