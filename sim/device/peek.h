/* Shows a listener the payload of the packets in a device.send event. */
#ifndef WEFT_DEVICE_PEEK_H
#define WEFT_DEVICE_PEEK_H

#include "sim/device/events.h"

/*
 * Copies `length` bytes from `offset` of the message, which the event must cover, as they are at
 * this moment. An atomic's response holds the 8 bytes that it found. False if they cannot be read,
 * through a bad key say. Call it only while the event is being delivered.
 */
bool weft_wire_peek(const struct weft_wire_detail *detail, uint32_t offset, void *to,
                    uint32_t length);

#endif
