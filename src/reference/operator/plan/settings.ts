import type { Placed } from "../../api/deployers.ts";
import type { FuncYaml } from "../../func-yaml/index.ts";
import type { Notice } from "./status.ts";

/** The variables that func adds by itself. */
const AUTOMATIC = ["BUILT", "ADDRESS"];

/** Warns of what a Service got from `func deploy`'s flags, and loses to a build whose func.yaml does not record it. */
export function droppedSettings(service: Placed | undefined, config: FuncYaml, commit: string): Notice[] {
  const pod = service?.spec.template.spec;
  const kept = [...AUTOMATIC, ...config.run.envs.map(({ name }) => name)];
  const dropped = (pod?.containers[0]?.env ?? []).flatMap(({ name }) =>
    kept.includes(name) ? [] : `variable ${name}`,
  );
  const account = pod?.serviceAccountName;
  if (account && account !== (config.deploy.serviceAccountName || "default")) dropped.push(`ServiceAccount ${account}`);
  if (dropped.length === 0) return [];
  const message = `func.yaml at commit ${commit} lacks the Service's ${dropped.join(", ")}; commit the settings and deploy again`;
  return [{ type: "Warning", reason: "SettingsDropped", message }];
}
