// Turns a step that deploys into the edits and the command line that a user would make.

import { set, unset } from "es-toolkit/compat";
import type { CliOptions } from "../api/cli.ts";
import type { PushedImage } from "../api/registry.ts";
import { type Deploy, isBuilt, isLocal, isRefused, isRemote, type State, type Way } from "./model.ts";
import { applyChanges, type Stage } from "./project.ts";
import type { Value } from "./setting.ts";
import { entriesOf, type SettingName, settings } from "./settings.ts";

export interface Command {
  args: string[];
  options: CliOptions;
  /** The ready image that it deploys. */
  image?: PushedImage | undefined;
}

/** Where a step gives one of its changes. */
export function wayOf(step: Deploy, name: SettingName, value: Value | null): Way {
  const { flags, variable, config } = settings[name];
  const { via = "file" } = step;
  const spelt = {
    file: true,
    flag: flags,
    // An empty variable counts as none.
    variable: variable && value !== null,
    config: config && !isRefused(step) && (config.remove || value !== null),
  };
  // A build from git reads the func.yaml that is there.
  return spelt[via] && step.by !== "git" ? via : "file";
}

/** Does all that comes before the deploy, and resolves with its command. */
export async function prepare(stage: Stage, step: Deploy, before: State, wanted: State): Promise<Command> {
  const { fixtures, history, project } = stage;
  const { cli, runtime, environment } = fixtures;
  const { by = "image", via } = step;
  const args = ["deploy"];
  const env: Record<string, string> = {};
  const options = { cwd: project.dir, env, ...(isLocal(by) && { silenceSeconds: runtime.buildSeconds }) };
  const give = (flag: string, value: string): unknown =>
    via === "variable" ? set(env, `FUNC_${flag.toUpperCase()}`, value) : args.push(`--${flag}`, value);

  await project.provide(wanted);
  if (isBuilt(by)) await project.write(wanted.code);
  for (const [name, value] of entriesOf(wanted.settings)) {
    const { shell } = settings[name];
    if (shell) env[shell] = `${value}`;
  }
  const changes = entriesOf(step.set ?? {});
  const given = (way: Way): typeof changes => changes.filter(([name, value]) => wayOf(step, name, value) === way);
  // After a delete, a CLI need not remember where the function was.
  const namesPlace = step.move || (!before.deployed && before.routes.length > 0);
  const { namespace = "" } = await project.refIn(wanted);
  const placeInFile = by === "git" || via === undefined || via === "file" || via === "config";
  await project.edit((funcYaml) => {
    applyChanges(funcYaml, Object.fromEntries(given("file")));
    if (namesPlace && placeInFile) funcYaml.namespace = namespace;
    // A CLI remembers the last route's flags.
    if (isBuilt(by)) unset(funcYaml, "image");
    if (by !== "git") unset(funcYaml, "build.git");
  });
  if (namesPlace && !placeInFile) give("namespace", namespace);
  for (const [name, value] of given("flag")) args.push(...(settings[name].flags?.(value) ?? []));
  for (const [name, value] of given("variable")) env[settings[name].variable ?? ""] = `${value}`;
  for (const [name, value] of given("config")) {
    const { add, remove } = settings[name].config ?? {};
    if (name in before.settings) {
      await (remove
        ? cli.succeeds(remove, options)
        : project.edit((funcYaml) => applyChanges(funcYaml, { [name]: null })));
    }
    if (add && value !== null) await cli.succeeds(add(value), options);
  }

  if (wanted.deployer !== "knative" || step.deployer || history.deployer) give("deployer", wanted.deployer);
  if (environment.has("cli:sync") && by === "git" && !history.checkout) args.push("--management-disabled");
  if (isRemote(by)) args.push("--remote", ...(history.builder ? ["--builder", history.builder] : []));
  else if (cli.calls.some((call) => call.includes("--remote"))) args.push("--remote=false");
  if (by === "git") {
    await project.commit(wanted);
    args.push(...cli.gitFlags({ url: (await project.repository()).url, ref: history.branch, dir: history.dir }));
  }
  if (by === "build") await cli.succeeds(["build", ...runtime.flags], options);
  if (isLocal(by)) args.push(...runtime.flags);
  if (isBuilt(by)) return { args, options };

  const image = await project.image(wanted);
  give("image", by === "digest" ? image.pinned : image.image);
  return { args: [...args, "--build=false", "--push=false"], options, image };
}
