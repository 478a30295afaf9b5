// Short histories with unusual values or orders, each of which shows a defect of upstream's.
import { plays } from "./plays.ts";

plays(
  "history-unusual-values",
  { title: "A maximum of 0 means no limit, and a Secret may have any valid name", level: "should" },
  {
    deployer: "keda",
    steps: [
      { as: "two dashes in a name", do: "deploy", set: { "env from a Secret": "two--dashes" } },
      { as: "a minimum beside a maximum of 0", do: "deploy", set: { "scale.min": 1, "scale.max": 0 } },
      { as: "a maximum of 0", do: "deploy", set: { "scale.max": 0 } },
    ],
  },
);

plays(
  "history-removal-beside-import",
  { title: "func config removes a variable that stands after the import of a whole Secret", level: "should" },
  {
    steps: [
      { as: "first deploy", do: "deploy", set: { "all of a Secret": "first", env: "blue" } },
      { as: "removal", do: "deploy", via: "config", set: { env: null } },
    ],
  },
);

plays(
  "history-refused-move",
  {
    title: "A move that is refused leaves the function running where it was",
    basis: "expected",
    source: "A command that fails does not take a running function away",
  },
  {
    steps: [
      { as: "first deploy", do: "deploy" },
      { as: "move", do: "deploy", via: "flag", move: true, set: { "service account": "absent" } },
    ],
  },
);

plays(
  "history-deployer-after-delete",
  {
    title: "A function that was deleted by its name can be deployed with another deployer",
    level: "should",
    basis: "expected",
    source: "func asks for a delete before a change of deployer, and docs/reference/func_delete.md gives both forms",
  },
  {
    steps: [
      { as: "first deploy", do: "deploy" },
      { as: "delete", do: "delete", byName: true },
      { as: "another deployer", do: "deploy", deployer: "raw" },
    ],
  },
);

plays(
  "history-uploads",
  { title: "An upload takes values from the shell and any annotation, drops deleted files, and moves a function" },
  {
    builder: "s2i",
    steps: [
      { as: "a label from the shell", do: "deploy", by: "upload", set: { "label from the shell": "alice" } },
      { as: "a variable from the shell", do: "deploy", by: "upload", set: { "env from the shell": "early" } },
      { as: "quotes in an annotation", do: "deploy", by: "upload", set: { annotation: '{"owner": "blue"}' } },
      { as: "move", do: "deploy", by: "upload", via: "flag", move: true },
    ],
  },
);

plays(
  "history-removal-after-build",
  { title: "A variable that a deploy removes is gone, although it was set when the image was built" },
  {
    steps: [
      { as: "first deploy", do: "deploy", set: { env: "green" } },
      { as: "removal", do: "deploy", by: "build", via: "flag", set: { env: null } },
    ],
  },
);

plays(
  "history-remote-move-in-checkout",
  { title: "A build on the cluster moves a function that was deployed from the same checkout", level: "should" },
  {
    checkout: true,
    builder: "s2i",
    steps: [
      { as: "first deploy", do: "deploy" },
      { as: "move", do: "deploy", by: "upload", via: "flag", move: true },
    ],
  },
);
