description: The slowest sink sets the pace, and a flush waits for it.
nodes: 3
runtime: {forward_window: 4KiB}
traffic:
  - proxy:
      from: 0
      stream: user
      size: [10KiB, 1B, 3000B]
      count: 6
      flush: true
      to: launcher
      sinks: [{at: [1, 2], chunk: 700B, pause: 200us}]
expect:
  counters: {proxy.bytes_delivered: 79446}
  probes: [iof.window_full, iof.short_write]
