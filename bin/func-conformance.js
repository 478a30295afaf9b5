#!/usr/bin/env node
import "../dist/harness/func-conformance.js";
