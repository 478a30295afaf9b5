import { type Command, Option } from "commander";
import type { Env } from "../process/group.ts";
import type { AuditOptions } from "./audit-command.ts";
import type { FixOptions } from "./fix-command.ts";
import type { FileOptions } from "./input.ts";

/** Adds `secret check`, `fix` and `audit`. Each loads its code when it runs. */
export function addSecretCommands(program: Command, env: Env): void {
  const secret = program.command("secret").description("check, fix and audit registry Secrets");
  const fileCommand = (name: string, description: string): Command =>
    secret
      .command(name)
      .description(description)
      .argument("<file>", "manifests in YAML or JSON, or a docker config.json; - for standard input")
      .requiredOption("--image <ref>", "the image that the credentials are for (required)")
      .option("--name <name>", "take only the Secret of this name; also names a bare docker config")
      .option("--json", "print JSON");

  fileCommand("check", "show which programs can use a Secret, and why the others cannot").action(
    async (file: string, options: FileOptions) => {
      process.exitCode = await (await import("./check-command.ts")).check(file, options);
    },
  );
  fileCommand("fix", "print a Secret manifest, credentials included, with which a Function rebuilds and pulls")
    .option("--allow-loss", "leave out what stands in the way, such as another registry's damaged entry")
    .option("--allow-widening", "let a login for one path serve its whole host, as func needs")
    .action(async (file: string, options: FixOptions) => {
      process.exitCode = await (await import("./fix-command.ts")).fix(file, options);
    });
  secret
    .command("audit")
    .description("list the Functions whose next rebuild or pull will fail because of their Secret; read-only")
    .option("-n, --namespace <name>", "the namespace to look in (default: the context's)")
    .addOption(new Option("-A, --all-namespaces", "look in every namespace").conflicts("namespace"))
    .option("--kubeconfig <file>", "the kubeconfig to use (default: as kubectl)")
    .option("--context <name>", "the kubeconfig context to use")
    .option("--json", "print JSON")
    .action(async (options: AuditOptions) => {
      process.exitCode = await (await import("./audit-command.ts")).audit(options, env);
    });
}
