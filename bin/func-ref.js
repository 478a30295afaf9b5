#!/usr/bin/env node
import "../dist/reference/func-ref.js";
