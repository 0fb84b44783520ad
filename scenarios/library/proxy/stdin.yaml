description: Input reaches every rank's stdin, and end-of-file follows it; one reader is slow.
nodes: 3
traffic:
  - proxy:
      stream: stdin
      size: 300KiB
      to: [0, 1]
      sinks: [{at: 2, chunk: 15000B, pause: 20ms}]
expect:
  counters: {proxy.bytes_delivered: 921600}
  probes: [iof.short_write]
