description: Messages from a recording, with their times, sizes and tags.
nodes: 3
traffic:
  - qos: {csv: recorded.csv, prompt: true}
expect:
  counters: {qos.messages_delivered: 6, qos.bytes_delivered: 20372}
