description: If the service cannot send data on, the job fails and says so; nothing is lost quietly.
traffic:
  - proxy: {from: 1, stream: user, to: 0}
faults:
  - fail_call: {call: alloc, process: launcher, when: {event: iof.attach}}
expect:
  failure: {kind: exit, matches: "cannot forward data to a sink: out of memory"}
