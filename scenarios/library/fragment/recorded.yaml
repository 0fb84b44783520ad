description: Messages recorded elsewhere replay at their own times.
nodes: 3
traffic:
  - fragment: {csv: recorded.csv}
expect:
  counters:
    fragment.messages_delivered: 6
    fragment.bytes_delivered: 1118376
