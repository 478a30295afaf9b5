#!/usr/bin/env node
import "../dist/harness/bin/func-conformance.js";
