description: A sink that dies holding a full window stalls nobody.
nodes: 3
traffic:
  - proxy:
      from: 1
      stream: user
      size: 300KiB
      to: launcher
      sinks: [{at: 2, chunk: 100B, pause: 3600s}]
faults:
  - crash: {rank: 2, at: 300ms}
expect:
  finish_within: 2s
  counters: {proxy.bytes_delivered: 307300}
