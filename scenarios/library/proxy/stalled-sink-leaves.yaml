description: When the one sink that holds a full window unsubscribes, the writer goes on.
traffic:
  - proxy:
      from: 1
      stream: user
      size: 300KiB
      to: 0
      sinks: [{at: launcher, chunk: 100B, pause: 3600s, steps: [{at: 300ms, do: unsubscribe}]}]
expect:
  finish_within: 1s
  counters: {proxy.bytes_delivered: 307300}
