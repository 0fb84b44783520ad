description: Stalled sinks that unsubscribe or close from within their own callback free the stream.
nodes: 3
traffic:
  - proxy:
      from: 1
      stream: user
      size: 300KiB
      to: 0
      sinks:
        # After its first 100 bytes, each would take nothing for an hour.
        - {at: launcher, chunk: 100B, pause: 3600s, steps: [{bytes: 100B, do: unsubscribe}]}
        - {at: 2, chunk: 100B, pause: 3600s, steps: [{bytes: 100B, do: close}]}
expect:
  finish_within: 1s
  counters: {proxy.bytes_delivered: 307400}
  probes: [iof.sink_left]
