description: Items that share a rank's stdout write it in turn, and each sink counts its own bytes.
traffic:
  - proxy: {after: opening, from: all, size: 70KiB, to: [launcher, 1]}
  - proxy: {start: 1ms, from: 0, size: 333B, sinks: [{at: launcher, chunk: 10B}]}
  - proxy: {name: opening, from: all, size: 1000B}
expect:
  counters: {proxy.bytes_delivered: 289053}
