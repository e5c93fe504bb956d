#!/usr/bin/env node
// Runs a program in real WebPPL (npm package `webppl`, found through NODE_PATH) and prints
// its outputs, one JSON value a line. docs/webppl.md defines the format.
// Usage: node record.js PROGRAM.wppl [SEED]
'use strict';
const fs = require('fs');
const webppl = require('webppl');
const { isDist } = require('webppl/src/dists');
const { seedRNG } = require('webppl/src/util');

function encode(x) {
  if (x === undefined || x === null) return null;
  if (typeof x === 'number') return Number.isFinite(x) ? x : { $num: String(x) };
  if (typeof x === 'function') return { $opaque: 'function' };
  if (typeof x !== 'object') return x;
  if (Array.isArray(x)) return x.map(encode);
  if (isDist(x)) {
    if (x.isContinuous || !x.support) return { $opaque: x.meta.name };
    return { $dist: x.support().map((v) => [encode(v), Math.exp(x.score(v))]) };
  }
  return Object.fromEntries(Object.entries(x).map(([k, v]) => [k, encode(v)]));
}

const emit = (x) => { fs.writeSync(1, JSON.stringify(encode(x)) + '\n'); };
// WebPPL calls a bare function with (store, continuation, address, ...arguments).
const bare = () => (s, k, _a, x) => { emit(x); return k(s); };

global.display = bare();
global.print = bare();
global.viz = bare();
for (const name of ['auto', 'bar', 'density', 'heatMap', 'hist', 'line', 'marginals', 'scatter', 'table']) {
  global.viz[name] = (x) => emit(x);
}
// WebPPL's own notices go to standard error; a program's console.log is an output.
global.programLog = { log: (x) => emit(x) };
console.log = console.error;

const [file, seed] = process.argv.slice(2);
seedRNG(Number(seed || 0));
const code = fs.readFileSync(file, 'utf8').replace(/\bconsole\.log\b/g, 'programLog.log');
webppl.run(code, (_s, last) => { if (last !== undefined) emit(last); }, { filename: file });
