import { expect, test } from "vitest";
import { fakeSession } from "../../../test/support/session.ts";
import { involved, participants } from "./participants.ts";

const user = "system:serviceaccount:ops:manager";
const request = (resource, scope) => ({ source: "api", time: 0, user, verb: "update", group: "", resource, scope });
const call = (...args) => ({ source: "call", time: 0, by: "operatorCli", pid: 1, args });

test.each([
  ["a Lease renewal", [request("leases", "ops")], [], []],
  ["a write in the operator's own namespace", [request("events", "ops")], [], []],
  ["a write in the scenario's", [request("secrets", "ours")], ["operator"], ["operator", "operatorCli"]],
  ["a call of its CLI", [call("describe")], ["operator", "operatorCli"], ["operator", "operatorCli"]],
])("who took part, and who may have, after %s", (_, entries, tookPart, mayHave) => {
  const session = Object.assign(fakeSession(), { namespaces: ["ours"] });
  session.run.environment.features = ["env:audit-log"];
  session.run.subjects = { operator: { command: ["manager"], manifest: { serviceAccount: "manager" } } };
  for (const entry of entries) session.record.add(entry);
  const definition = { operator: "shared", needs: [], judges: ["operator"] };

  expect(participants(session, definition)).toEqual(tookPart);
  expect(involved(session, definition, tookPart)).toEqual(mayHave);
});
