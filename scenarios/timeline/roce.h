/* A run's packets as RoCEv2 frames in a pcap file. It holds their headers, but not their payloads.
 */
#ifndef WEFT_ROCE_H
#define WEFT_ROCE_H

#include "sim/engine/journal.h"

void weft_roce_write_header(FILE *out);

/* A listener for device.send, whose context is the FILE. */
weft_listener weft_roce_capture;

#endif
