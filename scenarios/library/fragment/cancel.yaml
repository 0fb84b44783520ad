description: A cancelled request moves nothing, so starting it again delivers each message once.
traffic:
  - fragment: {from: 0, to: 1, size: [8B, 20KiB], count: 10, cancel: receives}
  - fragment: {from: 0, to: 1, size: 20KiB, count: 4, cancel: sends, receive_interval: 50ms}
expect:
  counters:
    fragment.messages_delivered: 14
    fragment.cancelled: {min: 3}
  probes: [fragment.send_recalled]
