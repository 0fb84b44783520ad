/* A run's packets as RoCEv2 frames in a pcap file. */
#ifndef WEFT_ROCE_H
#define WEFT_ROCE_H

#include "sim/engine/journal.h"

struct weft_roce_file {
    FILE *out;
    bool payloads; /* Otherwise a note of its length stands for each. */
};

void weft_roce_write_header(FILE *out);

/* A listener for device.send, whose context is a struct weft_roce_file. */
weft_listener weft_roce_capture;

#endif
