#!/usr/bin/env node
require("../dist/reference/func-ref.js");
