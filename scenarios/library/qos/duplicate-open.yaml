description: An equivalent open identifies the existing channel; any difference makes a new one.
traffic:
  - qos:
      from: 0
      to: 1
      window: 8
      timeout: 1ms
      count: 5
      opens:
        - duplicate
        - {retry: true, first_sequence: 1, service_level: 0} # The defaults, spelled out.
        - {window: 9, result: ok}
        - {timeout: 2ms, result: ok}
        - {retry: false, result: ok}
        - {retry_limit: 99, result: ok}
        - {service_level: 1, result: ok}
        - {policy: noop, without: timeout, result: ok}
  # Pass-through channels are equal if their windows are.
  - qos: {from: 1, to: 0, policy: noop, window: 1000, count: 0,
          opens: [duplicate, {service_level: 3}, {window: 999, result: ok}]}
expect:
  counters: {qos.messages_delivered: 5}
  probes: {qos.duplicate_open: 4}
