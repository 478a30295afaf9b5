import { conformanceSetup } from "func-conformance/setup";

// Takes the flags of `run` that choose the environment and the subjects, such as { env: "kind", cli: "./bin/func" }.
export default conformanceSetup({});
