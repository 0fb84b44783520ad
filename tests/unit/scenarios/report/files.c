#include "scenarios/report/files.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/unit/test.h"

WEFT_TEST(files, a_new_file_never_replaces_a_different_one)
{
    char folder[] = "/tmp/weft-test-XXXXXX";
    CHECK(mkdtemp(folder));
    char *paths[3];
    for (size_t i = 0; i < 3; i++) {
        paths[i] = weft_file_write_new(folder, "../a b", "txt", (struct weft_span){&"xyx"[i], 1});
    }
    CHECK_TEXT(paths[0] + strlen(folder), "/_._a_b.txt");
    CHECK_TEXT(paths[1] + strlen(folder), "/_._a_b-2.txt");
    CHECK_TEXT(paths[2], paths[0]);
    CHECK(!weft_file_write_new(paths[0], "inside", "txt", (struct weft_span){"x", 1}));
    for (size_t i = 0; i < 3; i++) {
        unlink(paths[i]);
        free(paths[i]);
    }
    CHECK(rmdir(folder) == 0);
}
