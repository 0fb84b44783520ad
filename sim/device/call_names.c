#include "sim/device/call.h"

#define NAME(op, name, traits) name,
#define TRAITS(op, name, traits) traits,

const char *const weft_call_names[] = {WEFT_CALLS(NAME) NULL};
const uint8_t weft_call_traits[] = {WEFT_CALLS(TRAITS)};
