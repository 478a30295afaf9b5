import { expect, test } from "vitest";
import { FUNCTION_NAME_LABEL } from "../../contract/deployers.ts";
import type { FunctionObject } from "../../contract/function-api.ts";
import type { PipelineRun } from "../../kube/tekton.ts";
import { failedBuild } from "./function-resource.ts";

function build(namespace: string, name: string, status: string, reason: string): { object: PipelineRun } {
  const metadata = { namespace, labels: { [FUNCTION_NAME_LABEL]: name } };
  return {
    object: { metadata, status: { conditions: [{ type: "Succeeded", status, reason }] } } as unknown as PipelineRun,
  };
}

test("a wait's cause is the first failed build of the Function's own workload", () => {
  const fn = { metadata: { namespace: "ours", name: "other" }, status: { name: "hello" } } as FunctionObject;
  const others = [
    build("ours", "hello", "Unknown", "Running"),
    build("ours", "other", "False", "Cancelled"),
    build("theirs", "hello", "False", "Cancelled"),
  ];
  const own = [build("ours", "hello", "False", "Failed"), build("ours", "hello", "False", "Cancelled")];

  expect(failedBuild(fn, others)).toBeUndefined();
  expect(failedBuild(fn, [...others, ...own])).toBe("its build ended with the reason Failed");
});
