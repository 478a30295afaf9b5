#!/usr/bin/env node
import "../dist/reference/func-ref-operator.js";
