description: A sink misses what is written while it is unsubscribed or unpublished, and no more.
traffic:
  - proxy:
      from: 1
      stream: user
      size: 1000B
      count: 5
      interval: 400ms
      sinks:
        - at: launcher
          steps:
            - {at: 200ms, do: unsubscribe}
            - {do: unsubscribe, result: not_found}
            - {at: 600ms, do: subscribe}
            - {at: 1000ms, do: unpublish}
            - {do: unpublish, result: not_found}
            - {at: 1400ms, do: publish}
expect:
  counters: {proxy.bytes_delivered: 3000}
