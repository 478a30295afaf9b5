#!/usr/bin/env node
require("../dist/harness/bin/func-conformance.js");
