/* What a program that uses the C++ library needs of the host. */
#ifndef WEFT_FIBER_LIBRARY_CXX_H
#define WEFT_FIBER_LIBRARY_CXX_H

#include "sim/hosts/fiber/image.h"

/* What each rank needs its own copy of. Call it first. */
struct weft_region *weft_cxx_regions(size_t *count);

/* Takes std::terminate over. Call it as a rank starts, when SimGrid has set its own handler. */
void weft_cxx_begin(void);

/* Points cin, cout, cerr and clog at what stdin, stdout and stderr hold now. */
void weft_cxx_connect_streams(void);

#endif
