description: In a ping-pong the answers carry the credits back, and latency follows the two links.
traffic:
  - fragment: {pattern: ping-pong, from: 0, to: 1, size: 8B, count: 200}
expect:
  counters:
    fragment.messages_delivered: 400
    fragment.connections: 2
