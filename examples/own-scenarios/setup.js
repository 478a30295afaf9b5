import { conformanceSetup } from "func-conformance/setup";

// Takes the flags of `run` in camel case, such as { env: "kind", cli: "./bin/func", baseline: "known.yaml" }.
export default conformanceSetup({});
