import { dirname } from "node:path";
import { fileURLToPath } from "node:url";
import { Command, CommanderError } from "commander";
import { runMain } from "../../process/run-main.ts";
import { messageOf, UsageError } from "../../util/errors.ts";
import { createScratch } from "./manager/scratch.ts";
import { OPERATOR, SYSTEM_NAMESPACE } from "./names.ts";
import { addFlags, type Flags, parseNamespace, parseNamespaces } from "./options.ts";

const program = addFlags(new Command(OPERATOR))
  .description("Runs the operator for functions.dev Functions. Reads KUBECONFIG, WATCH_NAMESPACE and SYSTEM_NAMESPACE.")
  .exitOverride()
  .action(async (flags: Flags) => {
    if (flags.funcCliReleaseUrl && !flags.funcCliPath) {
      throw new UsageError("--func-cli-release-url needs --func-cli-path, a directory in which func may be replaced");
    }
    const stop = new AbortController();
    for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => stop.abort());
    const { runOperator } = await import("./manager/run.ts");
    await using scratch = await createScratch();
    // Clones, git's own files and the CLI's all go there.
    process.env.TMPDIR = scratch.path;
    await runOperator({
      flags: { funcCliPath: dirname(fileURLToPath(import.meta.url)), ...flags },
      env: process.env,
      signal: stop.signal,
      // Children end with this process.
      abandon: () => process.exit(1),
    });
  });

program
  .command("manifests")
  .description("print the YAML that installs the operator")
  .requiredOption("--image <ref>", "the operator's image, which builds also run in")
  .option("--namespace <name>", "the operator's own namespace", parseNamespace, SYSTEM_NAMESPACE)
  .option("--watch-namespaces <a,b>", "watch only these, with Roles and no ClusterRole", parseNamespaces, [])
  .option("--base-image <ref>", "the image that func-ref builds functions on")
  .option("--upstream-cli", "add the rights that upstream's func and its pipeline need", false)
  .option("--secure-metrics", "serve metrics over HTTPS, to authorised callers only", false)
  .option("--debug", "run under Node's inspector, without probes or leader election", false)
  .action(async (options) => {
    if (!/^\S+$/.test(options.image)) throw new UsageError(`--image "${options.image}" is not an image reference`);
    const { installManifests, toYaml } = await import("./install/manifests.ts");
    process.stdout.write(toYaml(installManifests(options)));
  });

program
  .command("crd")
  .description("print only the Function CRD")
  .action(async () => {
    const [{ toYaml }, { functionCrd }] = await Promise.all([
      import("./install/manifests.ts"),
      import("../api/crd.ts"),
    ]);
    process.stdout.write(toYaml([functionCrd()]));
  });

runMain(program.parseAsync(), (error: unknown) => {
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : 2;
  else {
    process.stderr.write(`Error: ${messageOf(error)}\n`);
    process.exitCode = error instanceof UsageError ? 2 : 1;
  }
});
