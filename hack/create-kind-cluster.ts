import { $ } from "zx";
import { packagePath } from "../src/util/package-root.ts";

// A terminal's Ctrl-C reaches the command too. This script stays until that has cleaned up.
process.on("SIGINT", () => {});
const command = [process.execPath, packagePath("bin", "func-conformance.js"), "env", "up", "--env", "kind"];
const up = $({ stdio: "inherit", nothrow: true })`exec ${command} ${process.argv.slice(2)}`;
process.on("SIGTERM", () => up.child?.kill("SIGTERM"));
process.exitCode = (await up).exitCode ?? 3;
