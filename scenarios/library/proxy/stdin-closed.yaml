description: A rank that closes its stdin early does not stall the rank that goes on reading.
traffic:
  - proxy:
      stream: stdin
      size: 512KiB
      to: 0
      sinks: [{at: 1, chunk: 1KiB, steps: [{bytes: 4KiB, do: close}]}]
expect:
  counters: {proxy.bytes_delivered: {min: 528384, max: 529408}}
  probes: [iof.write_failed]
