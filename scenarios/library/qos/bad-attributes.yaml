description: Missing, inapplicable and out-of-range attributes are refused, each with its reason.
traffic:
  - qos:
      from: 0
      to: 1
      opens:
        - {window: 0, result: argument, reason: window must be from 1 to 100}
        - {window: 101, result: argument, reason: not 101}
        - {without: window, result: argument, reason: window is missing}
        - {without: timeout, result: argument, reason: timeout is missing}
        - {without: policy, result: argument, reason: policy is missing}
        - {timeout: 0us, result: argument, reason: timeout}
        - {service_level: 16, result: argument, reason: service level}
        - {policy: noop, result: argument, reason: timeout does not apply}
        - {policy: noop, without: timeout, window: 0, result: argument, reason: from 1 to 1000}
        - {policy: noop, without: timeout, window: 1001, result: argument}
        - {policy: other, result: unsupported}
expect:
  counters: {qos.messages_delivered: 1}
