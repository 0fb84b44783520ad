description: A damaged request, reply or notification is counted and reported, and serving goes on.
traffic:
  - registry:
      from: 1
      steps:
        - subscribe: {name: w, segment: s, on: added}
        - put: {segment: s, tokens: [a], values: {k: 1}, status: malformed}
        - put: {segment: s, tokens: [a], values: {k: 2}}
        - wait: {name: w, status: malformed}
        - get: {segment: s, status: malformed}
        - get: {segment: s, expect: [{values: {k: 2}}]}
faults:
  - inject: {message: registry.put, rank: 1, truncate: -1}
  # The low byte of the count of data: one more than there are.
  - inject: {message: registry.notify, process: launcher, at: 0us, alter: {offset: 23, value: 2}}
  - inject: {message: registry.get, process: launcher, truncate: 20}
expect:
  counters:
    faults.fired: 3
  probes:
    registry.malformed_request: 1
    registry.news_unreadable: 1
