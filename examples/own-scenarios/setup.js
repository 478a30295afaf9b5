import { conformanceSetup } from "func-conformance/setup";

// Takes the flags of `func-conformance run`, such as { env: "kind", cli: "./bin/func" }.
export default conformanceSetup({});
