description: In a ping-pong each message takes as long as its two links, over one connection.
traffic:
  - fragment: {name: rally, pattern: ping-pong, from: 0, to: 1, size: 8B, count: 200}
expect:
  counters:
    fragment.messages_delivered: 400
    fragment.connections: 2
  traffic:
    rally: {latency_p50: {min: 1us, max: 1.1us}}
