description: The packet of the third FIN from rank 0 is lost, and the adapter sends it again.
traffic:
  - fragment: {from: 0, to: 1, size: 64KiB, count: 5, window: 1}
faults:
  - drop:
      from: n0
      traffic: connections
      count: 1
      # A FIN is 37 bytes. Aiming at the adapter's event leaves no time for another packet to pass.
      when: {event: device.send, where: {op: send, length: 37}, rank: 0, nth: 3}
expect:
  counters:
    faults.fired: 1
    device.retransmits: {min: 1}
    fragment.messages_delivered: 5
