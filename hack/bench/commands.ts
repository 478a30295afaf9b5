import { execFileSync } from "node:child_process";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { stringify } from "yaml";
import { type Bench, binary, command, keepEnvironment } from "./bench.ts";
import { type Figure, median, seconds } from "./figures.ts";

const ROUNDS = 31;

export async function measureCommands(bench: Bench): Promise<Figure[]> {
  await using kept = await keepEnvironment(bench);
  // Nothing else of the user's, since NODE_EXTRA_CA_CERTS alone would triple the empty process and flatter the rest.
  const developer = { dir: bench.dir, env: { ...kept.exports, HOME: bench.dir } };
  await command(developer, "func-ref", "create", "--language", "node", "hello");
  await command(developer, "func-ref", "deploy", "--path", "hello");
  await writeFile(join(bench.dir, "empty.js"), "");
  await writeFile(join(bench.dir, "secret.yaml"), secret());

  const check = ["secret", "check", "secret.yaml", "--image", "registry.example/team/hello"];
  const cases = [
    { what: "an empty Node process", args: ["empty.js"] },
    { what: "func-ref version", args: [binary("func-ref"), "version"], atMost: 2 },
    { what: "secret check", args: [binary("func-conformance"), ...check], atMost: 2 },
    { what: "func-ref describe", args: [binary("func-ref"), "describe", "hello", "--output", "json"], atMost: 4 },
  ].map((entry) => ({ ...entry, times: [] as number[] }));
  // In turns, so that a change in the machine's speed affects them alike.
  for (let round = 0; round < ROUNDS; round++) {
    for (const { args, times } of cases) {
      times.push(await seconds(async () => execFileSync(process.execPath, args, { cwd: bench.dir, ...developer })));
    }
  }
  const empty = median(cases[0]?.times ?? []);
  return cases.map(({ what, atMost, times }) => {
    const detail = `${(median(times) * 1000).toFixed(0)} ms`;
    return { what, value: median(times) / empty, unit: "times", detail, atMost };
  });
}

function secret(): string {
  const config = { auths: { "registry.example": { auth: btoa("user:not-a-real-password") } } };
  return stringify({
    apiVersion: "v1",
    kind: "Secret",
    metadata: { name: "login" },
    type: "kubernetes.io/dockerconfigjson",
    data: { ".dockerconfigjson": btoa(JSON.stringify(config)) },
  });
}
