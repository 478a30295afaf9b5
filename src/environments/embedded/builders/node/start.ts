import { quoted } from "../scripts.ts";
import { commandsOf, type Manifest } from "./manifest.ts";

/** A script that does what `npm run NAME` does in the working directory, without the time that npm takes to start. */
export function startScript(manifest: Manifest, name: string, fallback: string | undefined): string {
  const own = commandsOf(manifest, name);
  const missing = `echo ${quoted(`npm error Missing script: "${name}"`)} >&2; exit 1`;
  const commands = own.length > 0 ? own : [fallback ?? missing];
  const lines = commands.map((command, at) => `${at === commands.length - 1 ? "exec " : ""}sh -c ${quoted(command)}`);
  return ["#!/bin/sh", "set -e", 'export PATH="$PWD/node_modules/.bin:$PATH"', ...lines, ""].join("\n");
}
